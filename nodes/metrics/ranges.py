"""Reads the history of a few cards from Prometheus."""

from collections import defaultdict

from cluster.prometheus import prometheus
from nodes.metrics.catalog import METRICS, Labels, Measure, selector

EXPORTER_SECONDS = 30  # between its samples, by default
SAMPLES_PER_STEP = 4
UNCHARTED = (Measure.FREE, Measure.RESERVED, Measure.TOTAL, Measure.XID, Measure.HEALTH)
CHARTED = [name for name, metric in METRICS.items() if metric.measure not in UNCHARTED]


def moments(matchers: list[str], times: range) -> dict[int, list[tuple[Labels, float]]]:
    """At each of the times, the series that any one of the matchers selects."""
    promql = " or ".join(selector(CHARTED, matcher) for matcher in matchers)
    if times.step > EXPORTER_SECONDS:
        promql = _averaged(promql, times.step)
    server = prometheus()
    samples = defaultdict(list)
    for series in server.query_range(promql, Labels, times).data.result if server else ():
        for at, value in series.values:
            samples[int(at)].append((series.metric, value))
    return samples


def _averaged(selected: str, step: int) -> str:
    """Drops glitches first, and saves each name in a label, since averaging would lose it.

    It selects only once, as VictoriaMetrics takes no query over 16 KiB.
    """
    named = f'label_replace({selected}, "averaged", "$1", "__name__", "(.+)")'
    ceilings = " or ".join(
        f'label_replace(vector({METRICS[name].ceiling}),"averaged","{name}","","")'
        for name in CHARTED
    )
    valid = f"{named} >= 0 <= on (averaged) group_left () ({ceilings})"
    return f"avg_over_time(({valid})[{step}s:{step // SAMPLES_PER_STEP}s])"
