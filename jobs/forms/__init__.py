from collections.abc import Mapping
from typing import Any

from django import forms

from cluster.namespaces import namespace_names
from core.errors import Refusal
from jobs import drafts, kinds
from jobs.forms.options_form import OptionsForm
from jobs.forms.sweep import SweepForm
from jobs.forms.timing import TimingForm
from jobs.kinds.base import FormKind
from jobs.kinds.spec import JobSpec
from jobs.sweeps.sweep import suits
from teams.models import User


class SpecForm(OptionsForm[JobSpec]):
    """The submit form of one kind."""

    def __init__(
        self,
        kind: FormKind[Any],
        user: User,
        data: Any = None,
        initial: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(kind.spec_type, data, initial=initial, type=kind.type)
        self.kind = kind
        self.timing = TimingForm(data, (initial or {}).get("timing"))
        self.takes_sweep = suits(kind.spec_type, kind.type)
        self.sweep = SweepForm(data, (initial or {}).get("sweep"))
        self.notes = kinds.notes(kind, drafts.current_site())
        self.namespaces = namespaces_for(user)
        choice = forms.Select(choices=[(name, name) for name in self.namespaces])
        self.fields["namespace"] = forms.CharField(label="Namespace", widget=choice, required=False)

    @property
    def extras(self) -> list[OptionsForm[Any]]:
        """The parts beside the job's own options that were filled in."""
        return [part for part in (self.timing, self.sweep) if part.is_wanted]

    def refuse(self, refusal: Refusal) -> None:
        for part in self.extras:
            if refusal.field in part.fields:
                return part.refuse(refusal)
        return super().refuse(refusal)


def namespaces_for(user: User) -> list[str]:
    """Where the user may submit, their own teams first."""
    own = user.memberships.order_by("team__namespace").values_list("team__namespace", flat=True)
    others = sorted(namespace_names(), key=lambda name: name.startswith("kube-"))
    return [name for name in dict.fromkeys([*own, *others]) if user.access.may_submit_to(name)]
