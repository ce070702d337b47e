"""All nodes at one moment. A process keeps the latest, and reloads only what has changed."""

import threading
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Count, F, QuerySet, Sum, Value
from django.http import Http404

from core.prepared import Prepared
from nodes.figures import Figures
from nodes.metrics import store
from nodes.models import Node
from nodes.placement import Room, largest_job
from nodes.state import NodeState

CHECKSUM_BASE = 2**40  # revisions are nanoseconds, whose plain sum would overflow


@dataclass(frozen=True)
class Supply:
    """What is left of one model."""

    model: str
    figures: Figures
    whole_cards: int
    parts: dict[str, int]  # free units that are less than a card, by what they are called
    workers: int = 0  # of the largest job that fits now
    gpus_per_worker: int = 0


@dataclass(frozen=True, eq=False)
class Fleet:
    by_name: dict[str, NodeState]  # in order
    revisions: dict[str, int]
    measured_at: float | None

    @cached_property
    def checksum(self) -> tuple[int, int]:
        return len(self.revisions), sum(each % CHECKSUM_BASE for each in self.revisions.values())

    @cached_property
    def figures(self) -> Figures:
        return Figures.sum(node.figures for node in self.by_name.values())

    @cached_property
    def rooms(self) -> list[Room]:
        return [node.room for node in self.by_name.values()]

    @cached_property
    def supplies(self) -> list[Supply]:
        by_model = defaultdict(list)
        for node in self.by_name.values():
            if node.model_label:
                by_model[node.model_label].append(node)
        supplies = [_supply(model, nodes) for model, nodes in by_model.items()]
        return sorted(supplies, key=lambda supply: (-supply.figures.total, supply.model))

    @property
    def largest(self) -> Supply | None:
        """The model on which the largest job fits."""
        open_ = (supply for supply in self.supplies if supply.workers)
        return max(open_, key=lambda s: (s.workers * s.gpus_per_worker, -s.workers), default=None)


def _supply(model: str, nodes: list[NodeState]) -> Supply:
    whole_cards = 0
    parts: defaultdict[str, int] = defaultdict(int)
    rooms = defaultdict(list)
    for node in nodes:
        for offer in node.inventory.offers:
            if not (node.takes_pods and offer.spare):
                continue
            if offer.worth == 1 and node.is_counted:
                whole_cards += offer.spare
                rooms[offer.resource].append(node.room)
            else:
                parts[offer.noun] += offer.spare
    jobs = filter(None, (largest_job(resource, each) for resource, each in rooms.items()))
    size, workers = max(jobs, default=(0, 0))
    figures = Figures.sum(node.figures for node in nodes)
    return Supply(model, figures, whole_cards, dict(parts), workers, size)


_latest = Fleet({}, {}, None)
_loading = threading.Lock()


@Prepared
def _checksum() -> QuerySet[Any, tuple[int, int]]:
    """A page asks several times, and reading every node's revision takes ten times as long."""
    as_one = Node.objects.values(group=Value(0))
    total = Sum(F("revision") % CHECKSUM_BASE, default=0)
    return as_one.annotate(nodes=Count("*"), total=total).values_list("nodes", "total")


def current() -> Fleet:
    global _latest
    with _loading:
        [checksum], measured_at = _checksum(), store.taken_at()
        if (checksum, measured_at) != (_latest.checksum, _latest.measured_at):
            revisions = dict(Node.objects.values_list("name", "revision"))
            _latest = _reload(_latest, revisions, measured_at)
        return _latest


def adopt(measured: Fleet) -> None:
    """Spares the process that took the readings from fetching them and laying them out again."""
    global _latest
    with _loading:
        _latest = measured


def _reload(old: Fleet, revisions: dict[str, int], measured_at: float | None) -> Fleet:
    changed = {name for name, revision in revisions.items() if old.revisions.get(name) != revision}
    nodes = {name: old.by_name[name] for name in (revisions.keys() & old.by_name.keys()) - changed}
    if measured_at != old.measured_at:
        readings = store.of_nodes(list(nodes))
        nodes = {name: node.measured(readings.get(name, [])) for name, node in nodes.items()}
    nodes |= load(changed)
    return Fleet(dict(sorted(nodes.items())), revisions, measured_at)


def load(names: set[str]) -> dict[str, NodeState]:
    rows = Node.objects.filter(name__in=names).values_list("name", "facts", "inventory")
    readings = store.of_nodes(list(names))
    return {row[0]: NodeState(*row, readings.get(row[0], [])) for row in rows}


def get_node(name: str) -> NodeState:
    """Everyone who is signed in may see every node."""
    if "\0" in name or not (node := load({name}).get(name)):
        raise Http404
    return node
