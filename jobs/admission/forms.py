from collections import defaultdict
from typing import Any

from django import forms

from nodes import fleet
from teams.forms import ActionForm, text
from teams.models import Team
from teams.quotas.terms import MIG_PREFIX, MOST, Quota

NUMBERS = ("gpus", "sharedGpuMemory", "cpu", "memory", "gpusPerUser")
DECLARED = {info.alias or name: info for name, info in Quota.model_fields.items()}


class QuotaForm(ActionForm):
    """Has a field for each profile, model and member. Such a field is named `key:entry`."""

    def __init__(self, data: Any, team: Team, quota: Quota) -> None:
        terms = quota.model_dump()
        super().__init__(data, initial=terms)
        for key in NUMBERS:
            self.fields[key] = _number(DECLARED[key].title, DECLARED[key].description)
        queue = DECLARED["kueueQueue"]
        self.fields["kueueQueue"] = text(str(queue.title), str(queue.description))
        nodes = fleet.current().by_name.values()
        offered = {offer.resource for node in nodes for offer in node.inventory.offers}
        known = {
            "migSlices": {r.removeprefix(MIG_PREFIX) for r in offered if r.startswith(MIG_PREFIX)},
            "gpusByModel": {node.model for node in nodes if node.inventory.offers} - {""},
            "gpusByUser": set(team.memberships.values_list("user__username", flat=True)),
        }
        for key, entries in known.items():
            for entry in sorted(entries | terms[key].keys(), key=str.lower):
                field = self.fields[f"{key}:{entry}"] = _number(entry)
                field.initial = terms[key].get(entry)
                if key == "gpusByUser":
                    field.widget.attrs["placeholder"] = "As for everyone"

    def entries(self, key: str) -> list[forms.BoundField]:
        return [field for field in self if field.name.startswith(f"{key}:")]

    def has_values(self, fields: list[forms.BoundField]) -> bool:
        return any(field.value() not in (None, "") for field in fields)

    def as_input(self) -> dict[str, Any]:
        given: dict[str, Any] = defaultdict(dict)
        for name, value in self.cleaned_data.items():
            key, _, entry = name.partition(":")
            if not entry:
                given[key] = value
            elif value is not None:
                given[key][entry] = value
        return dict(given)


def _number(label: str | None, help_text: str | None = None) -> forms.Field:
    # Not a number input, which sends what it cannot read as blank: as no limit at all.
    return forms.IntegerField(
        label=label,
        help_text=help_text or "",
        required=False,
        min_value=0,
        max_value=MOST,
        widget=forms.TextInput({"inputmode": "numeric", "placeholder": "No limit"}),
    )
