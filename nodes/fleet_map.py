"""The data behind the fleet map: a few bytes for each card, which `fleet-map.js` draws."""

from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import chain
from typing import Any

from nodes.cards import CardState, State
from nodes.privacy import ANOTHER_TEAM, Sight, team_names
from nodes.state import NodeState

TEAM_COLOURS = 10
STATE_CODES = {state: code for code, state in enumerate(State)}

Cells = list[int | None]


def _states(node: NodeState) -> Cells:
    return [STATE_CODES[card.state] for card in node.cards]


def _gauge(figure: Callable[[CardState], float | None]) -> Callable[[NodeState], Cells]:
    return lambda node: [None if (v := figure(card)) is None else round(v) for card in node.cards]


# What to read, the range that the colours span, and the unit.
GAUGES = {
    "utilization": (_gauge(lambda card: card.reading.utilization), 0, 100, "%"),
    "memory": (_gauge(lambda card: card.memory_percent), 0, 100, "%"),
    "temperature": (_gauge(lambda card: card.reading.temperature), 30, 90, " °C"),
}


def fleet_map(
    nodes: list[NodeState], colour: str, group_of: Callable[[NodeState], str], sight: Sight
) -> dict[str, Any]:
    """A cell is a figure within `scale`, or a position in `legend`, or null for no data."""
    nodes = [node for node in nodes if node.model_label]
    key: dict[str, Any]
    if colour in GAUGES:
        gauge, low, high, unit = GAUGES[colour]
        cells = [node.derived(gauge) for node in nodes]
        key = {"scale": {"name": colour, "low": low, "high": high, "unit": unit}}
    elif colour == "team":
        cells, legend = _teams(nodes, sight)
        key = {"legend": _counted(legend, cells)}
    else:
        cells = [node.derived(_states) for node in nodes]
        key = {"legend": _counted([(state.value, state.label) for state in State], cells)}
    groups = defaultdict(list)
    for node, row in zip(nodes, cells, strict=True):
        groups[group_of(node)].append((node.name, row or [None]))
    return {**key, "groups": sorted(groups.items(), key=_largest_first)}


def _largest_first(group: tuple[str, list[tuple[str, Cells]]]) -> tuple[int, str]:
    title, nodes = group
    return -sum(len(cells) for _, cells in nodes), title


def _counted(legend: list[tuple[str, str]], cells: list[Cells]) -> list[dict[str, Any]]:
    counts = Counter(chain.from_iterable(cells))
    return [
        {"colour": colour, "label": label, "cards": counts[code]}
        for code, (colour, label) in enumerate(legend)
    ]


def _teams(nodes: list[NodeState], sight: Sight) -> tuple[list[Cells], list[tuple[str, str]]]:
    """A shared card takes the colour of its largest holder that the viewer may know of."""

    def owner(card: CardState) -> str | None:
        known = [tenant for tenant in card.tenants if sight.sees(tenant.holder)]
        if known:
            return max(known, key=lambda tenant: tenant.slice.share).holder.namespace
        return "" if card.tenants else None

    owners = [[owner(card) for card in node.cards] for node in nodes]
    sizes = Counter(filter(None, chain.from_iterable(owners)))
    largest = sorted(namespace for namespace, _ in sizes.most_common(TEAM_COLOURS))
    names = team_names()
    legend = [(f"series-{n}", names.get(each, each)) for n, each in enumerate(largest)]
    legend += [("held", "Smaller teams"), ("other", ANOTHER_TEAM), ("vacant", "No known holder")]
    rest = len(largest)
    codes = {name: code for code, name in enumerate(largest)} | {"": rest + 1, None: rest + 2}
    return [[codes.get(each, rest) for each in row] for row in owners], legend
