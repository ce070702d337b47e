"""A line for each card of some pods, bounded by each pod's lifetime, since names get reused."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from msgspec.structs import replace

from cluster.errors import ClusterError
from cluster.models import Pod
from cluster.prometheus import equals, one_of, prometheus
from nodes import fleet
from nodes.inventory import NodeType
from nodes.metrics.catalog import POD_LABELS, UUID_LABELS, Labels
from nodes.metrics.charts import NO_PROMETHEUS, RANGES, ChartQuery, Charts, of_cards, shared, steps
from nodes.metrics.ranges import moments
from nodes.metrics.readings import Reading, read_cards
from nodes.resources import gpu_units
from nodes.units import asks_indirectly

MOST_LINES = 32


class Saved(Protocol):
    def at(self, moment: int) -> dict[str, Reading]:
        """One pod's readings, by the labels of `line_of`."""


History = Callable[[Sequence[Pod]], Mapping[str, Saved]]  # by the pod's UID


def of_pods(
    subject: str, pods: Callable[[], Sequence[Pod]], history: History, query: ChartQuery
) -> Charts:
    """The range ends with the last pod. The caller has checked who may see `subject`."""
    key, span = f"{subject}/{query.range}", RANGES[query.range]
    return shared(key, query, lambda: _pods(pods(), history, span))


def line_of(pod_key: str, card: Reading, *, is_sharing: bool) -> tuple[str, Reading] | None:
    """What a pod's chart shows of a card that it holds, and under which label."""
    label, own = f"GPU {card.index or 0}", card.pods.get(pod_key)
    if own and (card.partitions or own.utilization is not None):
        return label, replace(card, utilization=own.utilization, memory_used=own.memory_used)
    return None if card.partitions else (f"{label}, shared card" if is_sharing else label, card)


@dataclass(frozen=True)
class Stay:
    """A pod's time on its node."""

    pod: Pod
    start: float
    end: float
    uuids: set[str]  # of the cards that it holds now; on a shared one the exporter may name no pod
    is_sharing: bool

    def readings(self, candidates: list[Reading]) -> Iterator[tuple[str, Reading]]:
        key = f"{self.pod.namespace}/{self.pod.name}"
        for reading in candidates:
            is_held = key in reading.pods or reading.uuid in self.uuids
            if is_held and (line := line_of(key, reading, is_sharing=self.is_sharing)):
                yield line


def _pods(pods: Sequence[Pod], history: History, span: int) -> Charts:
    stays = list(_stays(pods))
    if not stays:
        return Charts(note="Charts begin when one of its pods starts with a GPU.")
    end = max(stay.end for stay in stays)
    times = steps(max(min(stay.start for stay in stays), end - span), end)
    in_range = [stay for stay in stays if stay.end >= times.start]
    shown = list(_first_few(in_range))
    saved = history([stay.pod for stay in shown])
    notes = [f"The first {len(shown)} of its {len(in_range):,} pods."] * (shown != in_range)
    try:
        if not (saved or prometheus()):
            return Charts(note=NO_PROMETHEUS)
        queried = {
            at: _across_nodes(found) for at, found in moments(_matchers(shown), times).items()
        }
    except ClusterError:
        if not saved:
            raise
        queried = {}
        notes.append("Prometheus did not answer, so this is the saved history, in less detail.")
    lines: defaultdict[str, dict[int, Reading]] = defaultdict(dict)
    for stay in shown:  # a pod that takes over another's name continues its line
        own, kept = defaultdict[str, dict[int, Reading]](dict), saved.get(stay.pod.uid)
        for at in (at for at in times if stay.start + times.step <= at <= stay.end):
            readings = dict(stay.readings(queried.get(at, []))) or (kept.at(at) if kept else {})
            for label, reading in readings.items():
                own[label][at] = reading
        for label in sorted(own):
            lines[f"{stay.pod.name} {label}"] |= own[label]
    return of_cards(times, lines, " ".join(notes))


def _stays(pods: Sequence[Pod]) -> Iterator[Stay]:
    nodes, now = fleet.current().by_name, time.time()
    for pod in pods:
        node, started = nodes.get(pod.node_name), pod.facts.started_at
        held = [
            (card.uuid, tenant.slice.share)
            for card in (node.cards if node and pod.is_active else [])
            for tenant in card.tenants
            if tenant.holder.uid == pod.uid and card.uuid and not tenant.is_assumed
        ]
        if started and (held or gpu_units(pod.facts.requests) or asks_indirectly(pod)):
            ended = pod.facts.finished_at or pod.facts.settled_at or pod.deleted_at or started
            is_sharing = any(share < 1 for _, share in held) or bool(
                node and node.inventory.type == NodeType.SHARE
            )
            end = now if pod.is_active else ended.timestamp()
            yield Stay(pod, started.timestamp(), end, {uuid for uuid, _ in held}, is_sharing)


def _first_few(stays: list[Stay]) -> Iterator[Stay]:
    lines = 0
    for stay in stays:
        if lines >= MOST_LINES:
            return
        lines += gpu_units(stay.pod.facts.requests) or 1
        yield stay


def _matchers(stays: list[Stay]) -> list[str]:
    uuids = {uuid for stay in stays for uuid in stay.uuids}
    namespace, names = stays[0].pod.namespace, {stay.pod.name for stay in stays}
    return [
        *(one_of(label, uuids) for label in UUID_LABELS if uuids),
        *(f"{equals(where, namespace)},{one_of(who, names)}" for where, who in POD_LABELS),
    ]


def _across_nodes(samples: list[tuple[Labels, float]]) -> list[Reading]:
    """Cards that have no UUID are told apart by their host."""
    by_card = defaultdict(list)
    for labels, value in samples:
        by_card[labels.card_uuid or labels.hosts].append((labels, value))
    return [reading for own in by_card.values() for reading in read_cards(own)]
