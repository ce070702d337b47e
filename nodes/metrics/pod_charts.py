"""A line for each card of some pods, bounded by each pod's lifetime, since names get reused."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import msgspec

from cluster.models import Pod
from cluster.prometheus import equals, one_of, prometheus
from nodes import fleet
from nodes.metrics.catalog import POD_LABELS, UUID_LABELS, Labels
from nodes.metrics.charts import NO_PROMETHEUS, RANGES, ChartQuery, Charts, of_cards, shared, steps
from nodes.metrics.ranges import moments
from nodes.metrics.readings import Reading, read_cards
from nodes.resources import gpu_units

MOST_LINES = 32


def of_pods(subject: str, pods: Callable[[], Sequence[Pod]], query: ChartQuery) -> Charts:
    """The range ends with the last pod. The caller has checked who may see `subject`."""
    return shared(f"{subject}/{query.range}", query, lambda: _pods(pods(), RANGES[query.range]))


def _pods(candidates: Sequence[Pod], span: int) -> Charts:
    if not prometheus():
        return Charts(note=NO_PROMETHEUS)
    placed = [pod for pod in candidates if pod.node_name and pod.facts.started_at]
    held = _cards_held_now([pod for pod in placed if pod.is_active][: 4 * MOST_LINES])
    lives = {
        pod: _lifetime(pod) for pod in placed if pod.uid in held or gpu_units(pod.facts.requests)
    }
    if not lives:
        return Charts(note="Charts begin when one of its pods starts with a GPU.")
    end = max(last for _, last in lives.values())
    times = steps(max(min(first for first, _ in lives.values()), end - span), end)
    in_range = [pod for pod in lives if lives[pod][1] >= times.start]
    pods = list(_first_few(in_range))
    uuids = {uuid for pod in pods for uuid in held.get(pod.uid, ()) if uuid}
    matchers = [one_of(label, uuids) for label in UUID_LABELS if uuids]
    matchers += [
        f"{equals(namespace, pods[0].namespace)},{one_of(name, {pod.name for pod in pods})}"
        for namespace, name in POD_LABELS
    ]
    lines: dict[Pod, defaultdict[str, dict[int, Reading]]] = {
        pod: defaultdict(dict) for pod in pods
    }
    for at, samples in moments(matchers, times).items():
        readings = _across_nodes(samples)
        for pod in pods:
            if lives[pod][0] + times.step <= at <= lives[pod][1]:
                for label, reading in _of_pod(pod, readings, held.get(pod.uid, {})):
                    lines[pod][label][at] = reading
    merged: defaultdict[str, dict[int, Reading]] = defaultdict(dict)
    for pod in pods:  # pods that took over each other's name continue one line
        for label in sorted(lines[pod]):
            merged[label] |= lines[pod][label]
    left_out = len(pods) < len(in_range)
    note = f"The first {len(pods)} of its {len(in_range):,} pods." if left_out else ""
    return of_cards(times, merged, note)


def _across_nodes(samples: list[tuple[Labels, float]]) -> list[Reading]:
    by_host = defaultdict(list)
    for labels, value in samples:
        by_host[labels.hosts].append((labels, value))
    return [reading for of_one_host in by_host.values() for reading in read_cards(of_one_host)]


def _cards_held_now(pods: list[Pod]) -> dict[str, dict[str, bool]]:
    """By pod and UUID, whether a card is whole. On a shared one the exporter may name no pod."""
    held: defaultdict[str, dict[str, bool]] = defaultdict(dict)
    for node in fleet.load({pod.node_name for pod in pods}).values():
        for card in node.cards:
            for tenant in card.tenants:
                if not tenant.is_assumed:
                    held[tenant.holder.uid][card.uuid] = tenant.slice.share == 1
    return dict(held)


def _first_few(pods: list[Pod]) -> Iterator[Pod]:
    lines = 0
    for pod in pods:
        if lines < MOST_LINES:
            yield pod
        lines += gpu_units(pod.facts.requests) or 1


def _lifetime(pod: Pod) -> tuple[float, float]:
    started = pod.facts.started_at or pod.facts.created_at
    ended = None if pod.is_active else pod.facts.finished_at or pod.deleted_at or started
    return started.timestamp(), ended.timestamp() if ended else time.time()


def _of_pod(
    pod: Pod, readings: list[Reading], held: dict[str, bool]
) -> Iterator[tuple[str, Reading]]:
    key = f"{pod.namespace}/{pod.name}"
    for reading in readings:
        if key in reading.pods or (reading.uuid and reading.uuid in held):
            label = f"{pod.name} GPU {reading.index or 0}"
            if own := reading.pods.get(key):
                figures = {"utilization": own.utilization, "memory_used": own.memory_used}
                yield label, msgspec.structs.replace(reading, **figures)
            elif not reading.partitions:
                yield label if held.get(reading.uuid, True) else f"{label} (whole card)", reading
