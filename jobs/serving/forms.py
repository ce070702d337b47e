from collections.abc import Iterator
from typing import Any

import msgspec
from django import forms

from cluster.resources import JsonObject
from core.errors import Refusal
from jobs.forms.options_form import OptionsForm
from jobs.kinds.base import patch_between
from jobs.kinds.serving.settings import Settings

UNFOLDED = ("modelName", "canaryTrafficPercent", "canaryPercent")


class UpdateForm(OptionsForm[Settings]):
    """It remembers what it first showed, so that it never undoes what others change meanwhile."""

    changes: JsonObject

    def __init__(self, current: JsonObject, data: Any = None) -> None:
        self.shown = current if data is None else _remembered(data)
        super().__init__(Settings, data, initial=self.shown)
        self.fields = {name: field for name, field in self.fields.items() if name in self.shown}

    @property
    def memory(self) -> str:
        return msgspec.json.encode(self.shown).decode()

    def clean(self) -> None:
        """The values are checked once they are known to be changes: the rest is not our doing."""
        self.changes = dict(self._edits())

    def _edits(self) -> Iterator[tuple[str, Any]]:
        for name, typed in self.cleaned_data.items():
            shown = _as_sent(self.shown[name])
            if isinstance(typed, dict):
                if entries := patch_between(shown if isinstance(shown, dict) else {}, typed):
                    yield name, entries
            elif str(typed) != ("" if shown is None else str(shown)) and typed != shown:
                yield name, None if typed == "" else typed

    def has_entries(self, fields: list[forms.BoundField]) -> bool:
        changes = getattr(self, "changes", {})
        return any(
            field.errors or field.name in changes or field.name in UNFOLDED for field in fields
        )


def _remembered(data: Any) -> JsonObject:
    try:
        return msgspec.json.decode(data.get("shown", ""), type=JsonObject)
    except (msgspec.DecodeError, RecursionError) as error:
        raise Refusal("This form has come incomplete. Open it again.") from error


def _as_sent(value: Any) -> Any:
    """As a browser sends back what it was given."""
    if isinstance(value, dict):
        return {key: _as_sent(entry) for key, entry in value.items()}
    return value.replace("\r\n", "\n").replace("\r", "\n") if isinstance(value, str) else value
