from collections.abc import Mapping
from typing import Any

from jobs.forms.options_form import OptionsForm
from jobs.schedules.timing import Timing


class TimingForm(OptionsForm[Timing]):
    """Goes with a job's form, and counts only once something in it is filled in."""

    prefix = "timing"

    def __init__(self, data: Any = None, initial: Mapping[str, Any] | None = None) -> None:
        initial = dict(initial or {})
        if data is None and (deadline := initial.get("deadline")):
            initial["deadline"] = deadline.replace("T", " ")
        super().__init__(Timing, data, initial=initial)

    def unbound(self) -> "TimingForm":
        """With the same entries, and no complaint that the expression is missing."""
        return TimingForm(initial=self.entries())

    @property
    def is_wanted(self) -> bool:
        changed = (field.name for field in self if self._is_changed(field))
        return any(name != "timeZone" for name in changed)  # the browser fills that one in
