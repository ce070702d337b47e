from collections.abc import Mapping
from typing import Any

from django import forms

from jobs.forms.fields import ListField
from jobs.forms.options_form import OptionsForm
from jobs.sweeps.sweep import Sweep


class ValuesField(ListField):
    def to_python(self, value: str | None) -> list[str]:
        """A value for each line, or if there is only one line, for each word."""
        lines = [line.strip() for line in (value or "").splitlines() if line.strip()]
        return lines if len(lines) > 1 else super().to_python(value)


class SweepForm(OptionsForm[Sweep]):
    """Goes with a job's form, and counts only once something in it is filled in."""

    prefix = "sweep"

    def __init__(self, data: Any = None, initial: Mapping[str, Any] | None = None) -> None:
        is_typed = data and any(data.get(f"sweep-{name}") for name in Sweep.model_fields)
        super().__init__(Sweep, data if is_typed else None, initial=initial)
        self.fields["values"] = ValuesField(
            by_line=False,
            label="Values",
            help_text="Separated by commas or spaces, or one on each line.",
            required=False,
            widget=forms.Textarea({"rows": 2, "placeholder": "1e-4, 3e-4, 1e-3"}),
        )

    @property
    def is_wanted(self) -> bool:
        return bool(self.entries())
