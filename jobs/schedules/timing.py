"""When a schedule runs: cron expressions as people write them, in a time zone."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from itertools import takewhile
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from django.utils import timezone
from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator

from jobs.kinds import values
from jobs.kinds.spec import Options, option

MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
LONG_NAME = re.compile(
    r"\b(?=[a-z]+day\b|(january|february|march|april|june|july|august|september|october|november"
    r"|december)\b)(?P<short>[a-z]{3})[a-z]*"
)
FIELDS = "Give minute, hour, day, month and weekday, such as 30 2 * * mon-fri"


def simulate(expression: str, start: datetime) -> CronSim:
    text = LONG_NAME.sub(r"\g<short>", expression.lower()).replace("?", "*")
    fields = MACROS.get(text, text).split()
    # Only with five fields does the library run a fixed time exactly once when the clocks change.
    if len(fields) == 6 and fields[0] in ("0", "00"):
        del fields[0]
    return CronSim(" ".join(fields), start)


def _cron(typed: str) -> str:
    expression = re.sub(r" ?, ?", ",", " ".join(typed.strip("\ufeff\"'`“”").split()))
    fields = expression.split()
    if expression.startswith("@") and expression.lower() not in MACROS:
        raise ValueError(f"“{expression}” is not known. {FIELDS}, or one of {', '.join(MACROS)}.")
    if expression.upper().startswith(("TZ=", "CRON_TZ=")):
        raise ValueError("Give the time zone in its own field.")
    if len(fields) == 6 and fields[0] not in ("0", "00"):
        raise ValueError("Of six fields the first is the second, which has to be 0.")
    try:
        next(simulate(expression, timezone.now()))
    except CronSimError as error:
        raise ValueError(f"{error} in “{expression}”. {FIELDS}.") from error
    except StopIteration:
        raise ValueError(f"“{expression}” names a day that never comes.") from None
    return expression


@cache
def time_zones() -> dict[str, str]:
    """By their names in lower case."""
    return {name.lower(): name for name in sorted(available_timezones() - {"localtime"})}


def _time_zone(typed: str) -> str:
    if name := time_zones().get(typed.lower().replace(" ", "_")):
        return name
    raise ValueError(f"“{typed}” is not a time zone, such as UTC or Europe/Berlin.")


def _capitalized(typed: Any) -> Any:
    return typed.strip().capitalize() if isinstance(typed, str) else typed


class Timing(Options):
    """Under Arena's names."""

    schedule: Annotated[
        values.Word,
        AfterValidator(_cron),
        option("Cron expression", about="Minute, hour, day, month, weekday; or such as @daily."),
    ]
    time_zone: Annotated[
        values.Word, AfterValidator(_time_zone), option("Time zone", suggest="time-zones")
    ] = "UTC"
    concurrency_policy: Annotated[
        Literal["Forbid", "Allow", "Replace"],
        BeforeValidator(_capitalized),
        option(
            "If a run has not finished",
            about="Forbid skips the next one, Allow starts it, and Replace stops the old one.",
        ),
    ] = "Forbid"
    history_limit: Annotated[
        values.Count,
        Field(le=1000),
        option("Finished jobs to keep", about="Older ones are deleted. Their logs stay."),
    ] = 10
    deadline: Annotated[
        datetime | None,
        option("Deadline", about="No run falls due after it.", example="YYYY-MM-DD HH:MM"),
    ] = None
    suspend: Annotated[bool, option("Suspended", wide=True)] = False

    @field_validator("deadline", mode="before")
    @classmethod
    def _moment(cls, typed: Any, info: ValidationInfo) -> datetime | None:
        if typed is None:
            return None
        text = str(typed).strip().upper()
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(text if ":" in text else f"{text} 23:59:59")
            zone = ZoneInfo(info.data.get("time_zone", "UTC"))
            return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC).astimezone(zone)
        raise ValueError(f"“{text:.50}” is not a date, such as 2030-12-31 or 2030-12-31 18:00.")

    def local(self, moment: datetime) -> datetime:
        return moment.astimezone(ZoneInfo(self.time_zone))

    def runs_after(self, moment: datetime) -> Iterator[datetime]:
        """In UTC, and up to the deadline."""
        times = (each.astimezone(UTC) for each in simulate(self.schedule, self.local(moment)))
        later = (each for each in times if each > moment)  # an hour may be on the clock twice
        return takewhile(lambda each: not self.deadline or each <= self.deadline, later)

    def next_run(self, moment: datetime) -> datetime | None:
        return None if self.suspend else next(self.runs_after(moment), None)

    @property
    def in_words(self) -> str:
        return simulate(self.schedule, timezone.now()).explain()
