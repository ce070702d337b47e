"""Lines over time for the fleet and for a node. All viewers share one cached answer."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from math import ceil
from typing import Literal

import msgspec
import redis
from django.conf import settings

from cluster.errors import ClusterError, Unreachable
from cluster.gateway import READ_SECONDS
from cluster.prometheus import equals, one_of, prometheus
from core.postgresql import give_back_connection
from core.queries import Query
from core.replies import Reply
from nodes.metrics import history, store
from nodes.metrics.catalog import (
    HOST_LABELS,
    UUID_LABELS,
)
from nodes.metrics.ranges import moments
from nodes.metrics.readings import Reading, read_cards
from nodes.state import NodeState

RANGES = {"15m": 900, "1h": 3600, "6h": 21_600, "24h": 86_400, "7d": 604_800, "30d": 2_592_000}
POINTS = 180
SHORTEST_STEP = 2
MOST_WAITING = 24  # of a process's request threads: pages need the rest when Prometheus hangs
NO_PROMETHEUS = "No Prometheus was found. An admin can name one with gpudeck up --prometheus URL."

# Title, unit, and what turns a reading's figure into that unit.
OF_A_CARD = {
    "utilization": ("Utilization", "%", 1),
    "memory_used": ("Memory used", "GiB", 1 / 1024),
    "temperature": ("Temperature", "°C", 1),
    "power": ("Power", "W", 1),
}

_places = threading.Semaphore(MOST_WAITING)


class ChartQuery(Query):
    range: Literal["15m", "1h", "6h", "24h", "7d", "30d"] = "1h"


class Line(Reply):
    label: str
    values: list[float | None]


class Chart(Reply):
    title: str
    unit: str
    lines: list[Line]


class Charts(Reply):
    times: list[int] = []  # a step longer than 30 s has the mean up to its time
    charts: list[Chart] = []
    note: str = ""
    refresh_seconds: float = 0


def of_fleet(query: ChartQuery) -> Charts:
    return shared(f"fleet/{query.range}", query, partial(_fleet, RANGES[query.range]))


def of_node(node: NodeState, query: ChartQuery) -> Charts:
    draw = partial(_node, node, RANGES[query.range])
    return shared(f"node/{node.name}/{query.range}", query, draw)


def shared(key: str, query: ChartQuery, draw: Callable[[], Charts]) -> Charts:
    cache, key = store.connection(), f"charts:{key}"
    lifetime = settings.METRICS_POLL_SECONDS * max(RANGES[query.range] / RANGES["6h"], 1)
    try:
        if not (cached := cache.get(key)):
            give_back_connection()
            lock = cache.lock(f"{key}:drawing", timeout=2 * READ_SECONDS, sleep=0.05)
            with _a_place(), suppress(redis.exceptions.LockNotOwnedError), lock:
                if not (cached := cache.get(key)):
                    cached, lifetime = _drawn(draw, lifetime)
                    cache.set(key, cached, px=ceil(1000 * lifetime))
    except redis.RedisError as error:
        raise Unreachable("Charts need Redis, which does not answer.") from error
    return msgspec.msgpack.decode(cached, type=Charts)  # type: ignore[arg-type]


@contextmanager
def _a_place() -> Iterator[None]:
    if not _places.acquire(blocking=False):
        raise Unreachable("Too many charts are waiting for Prometheus. Try again shortly.")
    try:
        yield
    finally:
        _places.release()


def _drawn(draw: Callable[[], Charts], lifetime: float) -> tuple[bytes, float]:
    try:
        charts = draw()
    except ClusterError:  # its text may name addresses; the notices give admins the cause
        charts = Charts(note="Prometheus did not answer. This will be tried again shortly.")
    charts.refresh_seconds = lifetime if charts.charts else settings.METRICS_POLL_SECONDS
    return msgspec.msgpack.encode(charts), charts.refresh_seconds


def steps(start: float, end: float, shortest: float = SHORTEST_STEP) -> range:
    """Multiples of the step, since Thanos and VictoriaMetrics would move other times to those."""
    step = ceil(max((end - start) / POINTS, shortest))
    last = int(end) // step * step
    return range(min(ceil(start / step) * step, last), last + 1, step)


def _line(label: str, times: range, values: dict[int, float | None], scale: float = 1) -> Line:
    return Line(label, [v and round(v * scale, 2) for v in map(values.get, times)])


def _charts(times: range, charts: list[Chart], note: str = "") -> Charts:
    for chart in charts:
        chart.lines = [line for line in chart.lines if any(v is not None for v in line.values)]
    drawn = [chart for chart in charts if chart.lines]
    if not drawn:
        return Charts(note="No readings in this range.")
    lines = [line for chart in drawn for line in chart.lines]
    first = min(next(n for n, v in enumerate(line.values) if v is not None) for line in lines)
    for line in lines:  # a short history fills the chart
        del line.values[:first]
    return Charts(list(times[first:]), drawn, note)


def _fleet(span: int) -> Charts:
    now = time.time()
    start = max(now - span, min(history.first_moment() or now, now))
    times = steps(start, now, shortest=1.3 * settings.METRICS_POLL_SECONDS)  # polls jitter
    means = history.means(times)

    def line(label: str, column: str, scale: float = 1) -> Line:
        return _line(label, times, means[column], scale)

    counts = [line("In use", "busy"), line("Allocated", "allocated"), line("Total", "total")]
    return _charts(
        times,
        [
            Chart("Utilization", "%", [line("Mean of all cards", "utilization")]),
            Chart("Cards", "", counts),
            Chart("Memory used", "GiB", [line("All cards", "memory", 1 / 1024)]),
            Chart("Power", "kW", [line("All cards", "power", 1 / 1000)]),
        ],
    )


def _node(node: NodeState, span: int) -> Charts:
    if not prometheus():
        return Charts(note=NO_PROMETHEUS)
    now = time.time()
    numbers = {card.uuid: card.card.index for card in node.cards if card.uuid}
    matchers = [one_of(label, numbers) for label in UUID_LABELS if numbers]
    matchers += [equals(label, node.name) for label in HOST_LABELS]
    times = steps(now - span, now)
    found = moments(matchers, times)
    # A history far shorter than the range gets a closer look.
    while (start := min(found, default=now) - times.step) > now - (now - times.start) / 10:
        times = steps(start, now)
        found = moments(matchers, times)
    lines: defaultdict[int, dict[int, Reading]] = defaultdict(dict)
    for at, samples in found.items():
        for reading in read_cards(samples):
            lines[numbers.get(reading.uuid, reading.index or 0)][at] = reading
    return of_cards(times, {f"GPU {index}": lines[index] for index in sorted(lines)})


def of_cards(times: range, cards: dict[str, dict[int, Reading]], note: str = "") -> Charts:
    def lines(figure: str, scale: float) -> list[Line]:
        return [
            _line(label, times, {at: getattr(each, figure) for at, each in readings.items()}, scale)
            for label, readings in cards.items()
        ]

    charts = [
        Chart(title, unit, lines(key, scale)) for key, (title, unit, scale) in OF_A_CARD.items()
    ]
    return _charts(times, charts, note)
