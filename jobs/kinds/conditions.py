from collections.abc import Mapping

from cluster.objects import Condition
from jobs.status import Report, Status


def first_true(conditions: list[Condition], meanings: Mapping[str, Status]) -> Report | None:
    """Reads the first of `meanings` that holds. The conditions' own order means nothing."""
    holding = {condition.type: condition for condition in conditions if condition.status == "True"}
    for name, status in meanings.items():
        if condition := holding.get(name):
            return Report(
                status,
                reason=condition.message if status in (Status.FAILED, Status.RESTARTING) else "",
                finished_at=condition.last_transition_time if status.is_final else None,
            )
    return None
