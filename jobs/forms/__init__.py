from collections.abc import Mapping
from typing import Any

from django import forms

from cluster.namespaces import namespace_names
from core.errors import Refusal
from jobs import drafts, kinds
from jobs.forms.options_form import OptionsForm
from jobs.forms.timing import TimingForm
from jobs.kinds.base import FormKind
from jobs.kinds.spec import JobSpec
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
        self.notes = kinds.notes(kind, drafts.current_site())
        self.namespaces = namespaces_for(user)
        choice = forms.Select(choices=[(name, name) for name in self.namespaces])
        self.fields["namespace"] = forms.CharField(label="Namespace", widget=choice, required=False)

    def refuse(self, refusal: Refusal) -> None:
        if refusal.field in self.timing.fields and self.timing.is_wanted:
            self.timing.refuse(refusal)
        else:
            super().refuse(refusal)


def namespaces_for(user: User) -> list[str]:
    """Where the user may submit, their own teams first."""
    own = user.memberships.order_by("team__namespace").values_list("team__namespace", flat=True)
    others = sorted(namespace_names(), key=lambda name: name.startswith("kube-"))
    return [name for name in dict.fromkeys([*own, *others]) if user.access.may_submit_to(name)]
