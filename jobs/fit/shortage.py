"""Why pods find no node, in one sentence. It counts nodes and GPUs, and names nobody's job."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from cluster.requests import Requests
from jobs.admission.limits import COMPUTE_UNITS, figure
from nodes.facts import Taint
from nodes.placement import CONDITION_TAINTS, ROUNDING, Demand, Placement, Room
from nodes.resources import gpu_units

BY_ITSELF = "It starts by itself when there is room."
FEWER_WORKERS = "Ask for fewer workers, or let it use more nodes."


class Shortage(NamedTuple):
    cause: str
    summary: str
    advice: str
    is_lasting: bool = False  # no job's end would help


def shortage_of(
    demands: Sequence[Demand], placement: Placement, rooms: Sequence[Room], placed: int = 0
) -> Shortage:
    """`placed` counts pods that are on their nodes already, where all are alike."""
    demand = placement.stuck
    assert demand
    if lasting := lasting_shortage([replace(d, pods=d.pods + placed) for d in demands], rooms):
        return lasting
    usable = [room for room in rooms if demand.may_use(room)]
    if sum(demand.copies_in(room.total) for room in usable) < demand.pods + placed:
        welcome = (room for _, room in _large(demand, rooms) if not _lasting_taints(demand, room))
        closed = [room for room in welcome if not demand.may_use(room)]
        which = f"{closed[0].name}, which is" if len(closed) == 1 else "nodes that are"
        summary = f"It needs {which} cordoned or not ready."
        return Shortage("nodes-closed", summary, "Ask a site admin when that will change.")
    free = [placement.left.get(room.name, room.free) for room in usable]
    return _no_room_now(demand, free, placed)


def lasting_shortage(demands: Sequence[Demand], rooms: Sequence[Room]) -> Shortage | None:
    """Why the pods would not fit even if every node were empty and healthy."""
    totals: dict[str, Requests] = {}
    for demand in demands:
        if not (large := _large(demand, rooms)):
            selected = [room for room in rooms if demand.selects(room)]
            return _no_such_node(demand, rooms, selected)._replace(is_lasting=True)
        welcome = [(n, room) for n, room in large if not _lasting_taints(demand, room)]
        if (most := sum(n for n, _ in welcome)) < demand.pods:
            return _too_few_nodes(demand, large, most)._replace(is_lasting=True)
        totals |= {room.name: room.total for _, room in welcome}
    if len(demands) > 1 and _outgrow(demands, totals.values()):
        summary = (
            f"Its {sum(each.pods for each in demands):,} pods cannot all run at once: "
            "even when empty, the nodes that it may use hold only some of them."
        )
        return Shortage("too-many", summary, FEWER_WORKERS, is_lasting=True)
    return None


def _large(demand: Demand, rooms: Sequence[Room]) -> list[tuple[int, Room]]:
    """The nodes that it selects, each with how many of its pods it holds when empty, if any."""
    return [(n, r) for r in rooms if demand.selects(r) and (n := demand.copies_in(r.total))]


def _outgrow(demands: Sequence[Demand], totals: Collection[Requests]) -> bool:
    """Whether some resource runs out, however unequal pods are packed."""
    for name, size in {need for demand in demands for need in demand.needs.items()}:
        as_large = [demand for demand in demands if demand.needs.get(name, 0) >= size]
        offered = [total.get(name, 0) / size + ROUNDING for total in totals]
        wanted = sum(demand.pods * demand.needs[name] / size for demand in as_large)
        if wanted > sum(offered) or sum(each.pods for each in as_large) > sum(map(int, offered)):
            return True
    return False


def _lasting_taints(demand: Demand, room: Room) -> list[Taint]:
    repellents = demand.repellents(room) if room.taints else []
    return [taint for taint in repellents if not taint.key.startswith(CONDITION_TAINTS)]


def _no_such_node(demand: Demand, rooms: Sequence[Room], selected: list[Room]) -> Shortage:
    for name in demand.needs:
        if not any(room.total.get(name) for room in rooms):
            advice = "Ask for a resource that the Nodes page lists, or have its plugin installed."
            return Shortage("not-offered", f"No node offers {name}.", advice)
    if not selected:
        advice = "Change or remove that rule. Each node's page lists its labels."
        return Shortage("selector", f"No node {_choice(demand, rooms)}.", advice)
    is_narrowed = len(selected) < len(rooms)
    which = f"node that {_choice(demand, selected)}" if is_narrowed else "node"
    advice = "Ask for less in each pod, and use more pods."
    for name, need in demand.needs.items():
        if need > (most := max(room.total.get(name, 0) for room in selected)) + ROUNDING:
            has = amount(name, most) if most else "none"
            summary = (
                f"It needs {amount(name, need)} on one node, and the largest {which} has {has}."
            )
            return Shortage("too-large", summary, advice)
    needs = " and ".join(amount(*need) for need in demand.needs.items() if need[0] != "pods")
    return Shortage("too-large", f"No {which} has {needs} together.", advice)


def _choice(demand: Demand, rooms: Sequence[Room]) -> str:
    """Its selector and affinity, or the part of them that rules out all these nodes."""
    pairs = demand.selectors.items()
    unknown = [pair for pair in pairs if all(room.labels.get(pair[0]) != pair[1] for room in rooms)]
    labels = " and ".join(f"{key}={value}" for key, value in unknown or pairs)
    terms = "" if unknown else " or ".join(map(str, demand.rules.terms))
    parts = [labels and f"has {labels}", terms and f"matches its node affinity ({terms})"]
    return " and ".join(filter(None, parts)) or "matches its node affinity"


def _too_few_nodes(demand: Demand, large: list[tuple[int, Room]], most: int) -> Shortage:
    if not most or sum(copies for copies, _ in large) >= demand.pods:
        taints = Counter(str(t) for _, room in large for t in _lasting_taints(demand, room))
        names = " or ".join(name for name, _ in taints.most_common(2))
        others = ", among others" if len(taints) > 2 else ""
        summary = f"It does not tolerate {names}{others}, a taint on the nodes that it needs."
        return Shortage("taint", summary, "Add a toleration, if those nodes are meant for you.")
    summary = (
        f"Its {demand.pods:,} pods cannot all run at once: "
        f"even when empty, the nodes that it may use hold {most:,}."
    )
    return Shortage("too-many", summary, FEWER_WORKERS)


def _no_room_now(demand: Demand, free: list[Requests], placed: int) -> Shortage:
    def holds(name: str) -> int:
        return sum(int(max(each.get(name, 0), 0) / demand.needs[name] + ROUNDING) for each in free)

    by_importance = sorted(demand.needs, key=lambda name: not gpu_units({name: 1}))
    name = next((name for name in by_importance if holds(name) < demand.pods), None)
    if name is None:
        summary = "Too few nodes have all the GPUs, CPU and memory that it needs free together."
        return Shortage("busy", summary, f"{BY_ITSELF} Asking for less would help.")
    if name == "pods":
        return Shortage(
            "busy", "The nodes that it may use run as many pods as they can.", BY_ITSELF
        )
    each, spare = demand.needs[name], sum(max(room.get(name, 0), 0) for room in free)
    if spare + ROUNDING < each * demand.pods:
        more = "another " if placed else ""
        has = f"only {amount(name, spare)}" if spare else "none"
        needs = amount(name, each * demand.pods)
        summary = f"It needs {more}{needs}, and the nodes that it may use have {has} free."
        return Shortage("busy", summary, BY_ITSELF)
    size = figure(each * COMPUTE_UNITS.get(name, ("", 1))[1])
    lack = f"no node has {size}"
    if fitting := holds(name):
        lack = f"only {fitting:,} of its {demand.pods:,} waiting pods can get {size} on one node"
    summary = f"{amount(name, spare)} are free, but {lack}."
    return Shortage("fragmented", summary, f"{BY_ITSELF} Smaller pods would start sooner.")


def amount(resource: str, number: float) -> str:
    unit, scale = COMPUTE_UNITS.get(
        resource, ("GPUs" if resource.endswith("/gpu") else resource, 1)
    )
    is_one = number == 1 and unit in ("GPUs", "cores")
    return f"{figure(number * scale)} {unit[:-1] if is_one else unit}"
