from collections.abc import Collection, Iterable
from typing import NamedTuple

from nodes.metrics.readings import BUSY_PERCENT, Use


class Figures(NamedTuple):
    """Sums over some cards, which add up in turn. A reading counts only where there is one."""

    total: float = 0
    allocated: float = 0
    unhealthy: float = 0
    free: float = 0
    estimated_nodes: float = 0
    uncounted_nodes: float = 0
    busy_cards: float = 0
    reporting: float = 0
    utilization_sum: float = 0
    memory_reporting: float = 0
    memory_sum: float = 0
    power_reporting: float = 0
    power_sum: float = 0
    with_xid: float = 0

    @classmethod
    def sum(cls, parts: Iterable["Figures"]) -> "Figures":
        return cls(*map(sum, zip(*parts, strict=True)))

    @classmethod
    def of(cls, readings: Collection[Use], **counts: float) -> "Figures":
        loads = [each.utilization for each in readings if each.utilization is not None]
        memory = [each.memory_used for each in readings if each.memory_used is not None]
        power = [each.power for each in readings if each.power is not None]
        return cls(
            **counts,
            busy_cards=sum(load >= BUSY_PERCENT for load in loads),
            reporting=len(loads),
            utilization_sum=sum(loads),
            memory_reporting=len(memory),
            memory_sum=sum(memory),
            power_reporting=len(power),
            power_sum=sum(power),
            with_xid=sum(bool(each.xid) for each in readings),
        )

    @property
    def busy(self) -> int | None:
        return int(self.busy_cards) if self.reporting else None

    @property
    def utilization(self) -> float | None:
        return self.utilization_sum / self.reporting if self.reporting else None

    @property
    def memory(self) -> float | None:
        return self.memory_sum if self.memory_reporting else None

    @property
    def power(self) -> float | None:
        return self.power_sum if self.power_reporting else None
