"""Reads the history of a few cards from Prometheus."""

from collections import defaultdict
from collections.abc import Iterable

from cluster.prometheus import prometheus
from nodes.metrics.catalog import METRICS, Labels, Measure, selector

EXPORTER_SECONDS = 30  # between its samples, by default
SAMPLES_PER_STEP = 4
UNCHARTED = (Measure.FREE, Measure.RESERVED, Measure.TOTAL, Measure.XID, Measure.HEALTH)
CHARTED = [name for name, metric in METRICS.items() if metric.measure not in UNCHARTED]


def moments(matchers: list[str], times: range) -> dict[int, list[tuple[Labels, float]]]:
    """At each of the times, the series that any one of the matchers selects."""
    is_fine = times.step <= EXPORTER_SECONDS
    promql = _any(CHARTED, matchers) if is_fine else _averaged(matchers, times.step)
    server = prometheus()
    samples = defaultdict(list)
    for series in server.query_range(promql, Labels, times).data.result if server else ():
        for at, value in series.values:
            samples[int(at)].append((series.metric, value))
    return samples


def _any(names: Iterable[str], matchers: list[str]) -> str:
    return " or ".join(selector(names, matcher) for matcher in matchers)


def _averaged(matchers: list[str], step: int) -> str:
    """Drops glitches first, and saves each name in a label, since averaging would lose it."""
    by_ceiling = defaultdict(list)
    for name in CHARTED:
        by_ceiling[METRICS[name].ceiling].append(name)
    valid = (f"({_any(names, matchers)}) >= 0 <= {most}" for most, names in by_ceiling.items())
    named = (f'label_replace({each}, "averaged", "$1", "__name__", "(.+)")' for each in valid)
    return f"avg_over_time(({' or '.join(named)})[{step}s:{step // SAMPLES_PER_STEP}s])"
