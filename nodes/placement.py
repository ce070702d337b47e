"""Whether pods would find room now, by the scheduler's filters. Pure: it reserves nothing.

Affinity, spread constraints, volumes, priorities and quotas are not considered.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import floor

from cluster.objects import Shape
from cluster.requests import Requests
from nodes.facts import Taint

CLOSED = "not ready or cordoned"
UNSELECTED = "not selected"
TAINTED = "tainted"


class Toleration(Shape):
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""

    def covers(self, taint: Taint) -> bool:
        if self.effect and self.effect != taint.effect:
            return False
        if self.operator == "Exists":
            return self.key in ("", taint.key)
        return (self.key, self.value) == (taint.key, taint.value)


@dataclass(frozen=True)
class Room:
    """What one node has left."""

    name: str
    free: Requests  # with "pods"
    labels: Mapping[str, str] = field(default_factory=dict)
    taints: Sequence[Taint] = ()
    is_open: bool = True


@dataclass(frozen=True)
class Demand:
    """Some equal pods."""

    requests: Requests
    pods: int = 1
    selectors: Mapping[str, str] = field(default_factory=dict)
    tolerations: Sequence[Toleration] = ()

    @property
    def needs(self) -> Requests:
        return {name: amount for name, amount in self.requests.items() if amount} | {"pods": 1}

    def barred_from(self, room: Room) -> str | None:
        """Why these pods may not use a node, however empty it is."""
        if not room.is_open:
            return CLOSED
        if any(room.labels.get(key) != value for key, value in self.selectors.items()):
            return UNSELECTED
        return None if all(map(self._tolerates, room.taints)) else TAINTED

    def copies_in(self, free: Requests) -> int:
        copies = min(free.get(name, 0) / amount for name, amount in self.needs.items())
        return max(floor(copies + 1e-9), 0)  # tenths of a core do not add up exactly

    def _tolerates(self, taint: Taint) -> bool:
        # Clusters that taint nodes with a resource's name let its users in by admission.
        is_for_us = taint.effect == "NoSchedule" and self.requests.get(taint.key)
        if taint.effect == "PreferNoSchedule" or is_for_us:
            return True
        return any(toleration.covers(taint) for toleration in self.tolerations)


@dataclass(frozen=True)
class Placement:
    nodes: Counter[str]  # how many pods would go to each
    homeless: int
    obstacles: Counter[str]  # how many nodes each cause rules out for the first homeless pod

    @property
    def fits(self) -> bool:
        return not self.homeless


def place(demands: Iterable[Demand], rooms: Sequence[Room]) -> Placement:
    """Packs the largest pods first, each into the fullest node that takes it."""
    free = {room.name: room.free for room in rooms}
    nodes: Counter[str] = Counter()
    obstacles: Counter[str] = Counter()
    homeless = 0
    for demand in sorted(demands, key=_size, reverse=True):
        left, needs = demand.pods, demand.needs
        allowed = (room.name for room in rooms if not demand.barred_from(room))
        for copies, name in sorted((demand.copies_in(free[name]), name) for name in allowed):
            if taken := min(copies, left):
                free[name] = free[name] | {k: free[name][k] - taken * v for k, v in needs.items()}
                nodes[name] += taken
                left -= taken
        if left and not homeless:
            obstacles.update(c for room in rooms for c in _causes(demand, room, free[room.name]))
        homeless += left
    return Placement(nodes, homeless, obstacles)


def largest_job(resource: str, rooms: Iterable[Room]) -> Demand | None:
    """The most units of a resource that one pod can get, and how many such pods fit."""
    one = Demand({resource: 1})
    usable = (room for room in rooms if room.free.get(resource, 0) >= 1)
    sizes = Counter(
        int(room.free[resource])
        for room in usable
        if not one.barred_from(room) and one.copies_in(room.free)
    )
    return replace(one, requests={resource: max(sizes)}, pods=sizes[max(sizes)]) if sizes else None


def _size(demand: Demand) -> tuple[float, ...]:
    devices = sum(amount for name, amount in demand.requests.items() if "/" in name)
    return devices, demand.requests.get("cpu", 0), demand.requests.get("memory", 0)


def _causes(demand: Demand, room: Room, free: Requests) -> list[str]:
    if cause := demand.barred_from(room):
        return [cause]
    return [f"short of {name}" for name, need in demand.needs.items() if free.get(name, 0) < need]
