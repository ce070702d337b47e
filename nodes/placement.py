"""Whether pods would find room now, by the scheduler's filters. Pure: it reserves nothing.

Affinity between pods, spread constraints, volumes, priorities and quotas are not considered.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from heapq import nlargest

from cluster.requests import Requests
from cluster.scheduling import NodeRules, Toleration
from nodes.facts import Taint

CORDON = Taint("node.kubernetes.io/unschedulable", "NoSchedule")
# The keys of taints that come and go as a node starts, ails or is replaced begin like this.
CONDITION_TAINTS = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "node.cilium.io/agent-not-ready",
    "ToBeDeletedByClusterAutoscaler",
    "karpenter.sh/disrupt",
    "karpenter.sh/unregistered",
    "cloud.google.com/impending-node-termination",
    "aws-node-termination-handler/",
)
ROUNDING = 1e-9  # tenths of a core do not add up exactly


@dataclass(frozen=True)
class Room:
    """What one node has left, and what it has when it is empty and in good health."""

    name: str
    free: Requests  # with "pods"
    total: Requests
    labels: Mapping[str, str] = field(default_factory=dict)
    taints: Sequence[Taint] = ()
    is_ready: bool = True
    slots: Sequence[str] = ()  # resources of which a free unit promises no room on a card


@dataclass(frozen=True)
class Demand:
    """Some equal pods."""

    requests: Requests
    pods: int = 1
    selectors: Mapping[str, str] = field(default_factory=dict)
    rules: NodeRules = field(default_factory=NodeRules)

    @cached_property
    def needs(self) -> Requests:
        return {name: amount for name, amount in self.requests.items() if amount > 0} | {"pods": 1}

    def selects(self, room: Room) -> bool:
        terms = self.rules.terms
        return self.selectors.items() <= room.labels.items() and (
            not terms or any(term.selects(room.name, room.labels) for term in terms)
        )

    def repellents(self, room: Room) -> list[Taint]:
        return [
            taint
            for taint in room.taints
            if taint.effect != "PreferNoSchedule"
            and not any(_covers(toleration, taint) for toleration in self.rules.tolerations)
        ]

    def may_use(self, room: Room) -> bool:
        """However full it is."""
        return room.is_ready and self.selects(room) and not (room.taints and self.repellents(room))

    def copies_in(self, free: Requests) -> int:
        copies = min([free.get(name, 0) / amount for name, amount in self.needs.items()])
        return max(int(copies + ROUNDING), 0)

    def taken_from(self, free: Requests, copies: int) -> Requests:
        return free | {name: free[name] - copies * need for name, need in self.needs.items()}


def _covers(toleration: Toleration, taint: Taint) -> bool:
    if toleration.effect and toleration.effect != taint.effect:
        return False
    if toleration.operator == "Exists":
        return toleration.key in ("", taint.key)
    return (toleration.key, toleration.value) == (taint.key, taint.value)


@dataclass(frozen=True)
class Placement:
    nodes: Counter[str]  # how many pods would go to each
    stuck: Demand | None  # the first that did not all find room
    left: Mapping[str, Requests]  # what it found, on the nodes that others had got to before


def together(demands: Iterable[Demand]) -> list[Demand]:
    """Joins those that are alike to the scheduler, and puts the largest pods first."""
    joined: dict[str, Demand] = {}
    for each in demands:
        likeness = repr((sorted(each.needs.items()), sorted(each.selectors.items()), each.rules))
        twin = joined.get(likeness)
        joined[likeness] = replace(twin, pods=twin.pods + each.pods) if twin else each
    return sorted((each for each in joined.values() if each.pods > 0), key=_size, reverse=True)


def place(demands: Sequence[Demand], rooms: Sequence[Room]) -> Placement:
    """Packs the demands in turn, each pod into the fullest node that takes it."""
    nodes: Counter[str] = Counter()
    used: dict[str, Requests] = {}
    stuck, found = None, {}
    for demand in demands:
        left, before = demand.pods, dict(used)
        spaces = [
            (copies, room.name, free)
            for room in rooms
            if (copies := demand.copies_in(free := used.get(room.name, room.free)))
            and demand.may_use(room)
        ]
        for copies, name, free in sorted(spaces)[:left]:
            if taken := min(copies, left):
                used[name] = demand.taken_from(free, taken)
                nodes[name] += taken
                left -= taken
        if left and not stuck:
            stuck, found = demand, before
    return Placement(nodes, stuck, found)


def fits_in_any_order(demands: Sequence[Demand], rooms: Sequence[Room]) -> bool:
    """The scheduler places one pod at a time, so small ones may spoil the room of large ones."""
    return len(demands) < 2 or all(
        _survives(demand, [other for other in demands if other is not demand], rooms)
        for demand in demands
    )


def _survives(demand: Demand, others: list[Demand], rooms: Sequence[Room]) -> bool:
    """Whether these pods find room even if each of the others goes where it does most harm."""
    spaces = [(n, room) for room in rooms if (n := demand.copies_in(room.free))]
    spaces = [(copies, room) for copies, room in spaces if demand.may_use(room)]
    spare = sum(copies for copies, _ in spaces) - demand.pods
    rivals = sum(other.pods for other in others)
    if sum(nlargest(rivals, (copies for copies, _ in spaces))) <= spare:
        return True
    losses = []
    for copies, room in spaces:
        free = room.free
        for other in others:
            if other.may_use(room) and (most := min(other.pods, other.copies_in(room.free))):
                free = other.taken_from(free, most)
        losses.append(copies - demand.copies_in(free))
    most_harm = sum(other.pods * _displaced(demand, other) for other in others)
    return min(sum(nlargest(rivals, losses)), most_harm) <= spare


def _displaced(demand: Demand, other: Demand) -> int:
    """The most pods of a demand whose room one other pod can take."""
    return int(max(-(-other.needs.get(name, 0) // need) for name, need in demand.needs.items()))


def largest_job(resource: str, rooms: Iterable[Room]) -> tuple[int, int] | None:
    """The most units of a resource that one pod can get, and how many such pods fit."""
    # Clusters that taint nodes with a resource's name let its users in.
    one = Demand({resource: 1}, rules=NodeRules([], [Toleration(resource, "Exists")]))
    usable = (room for room in rooms if room.free.get(resource, 0) >= 1)
    sizes = Counter(
        int(room.free[resource])
        for room in usable
        if one.may_use(room) and one.copies_in(room.free)
    )
    return max(sizes.items(), default=None)


def _size(demand: Demand) -> tuple[float, ...]:
    devices = sum(amount for name, amount in demand.requests.items() if "/" in name)
    return devices, demand.requests.get("cpu", 0), demand.requests.get("memory", 0)
