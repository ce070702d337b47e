from collections.abc import Mapping
from datetime import datetime

import msgspec

from cluster.objects import Condition, Shape
from cluster.resources import JsonObject
from jobs.status import Report, Status

# DLRover and et-operator name their phases alike.
STATUS_BY_PHASE = {
    "Running": Status.RUNNING,
    "Scaling": Status.SCALING,
    "Suspended": Status.SUSPENDED,
    "Succeeded": Status.SUCCEEDED,
    "Failed": Status.FAILED,
}


class _Status(Shape):
    conditions: list[Condition] | None = None
    start_time: datetime | None = None
    completion_time: datetime | None = None


def by_conditions(
    status: JsonObject | None, meanings: Mapping[str, Status], otherwise: Status = Status.PENDING
) -> Report:
    """Reads the first of `meanings` that holds. The conditions' own order means nothing."""
    state = msgspec.convert(status or {}, _Status)
    holding = {each.type: each for each in state.conditions or [] if each.status == "True"}
    for name, meaning in meanings.items():
        if found := holding.get(name):
            ended = state.completion_time or found.last_transition_time
            return report_of(meaning, found.message, state.start_time, ended)
    return report_of(otherwise, started=state.start_time)


def report_of(
    status: Status, message: object = "", started: object = None, finished: object = None
) -> Report:
    """Takes an object's raw values, and keeps only those that the status makes meaningful."""
    is_trouble = status in (Status.FAILED, Status.RESTARTING)
    return Report(
        status,
        reason=str(message or "") if is_trouble else "",
        started_at=msgspec.convert(started, datetime | None),
        finished_at=msgspec.convert(finished, datetime | None) if status.is_final else None,
    )
