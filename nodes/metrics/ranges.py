"""Reads the history of a few cards from Prometheus."""

from collections import defaultdict

from cluster.prometheus import prometheus
from nodes.metrics.catalog import METRICS, Labels, Measure, selector

SHORTEST_STEP = 2
SAMPLES_PER_STEP = 6
UNCHARTED = (Measure.FREE, Measure.RESERVED, Measure.TOTAL, Measure.XID, Measure.HEALTH)


def moments(matchers: list[str], times: range) -> dict[int, list[tuple[Labels, float]]]:
    """Each step's mean of the series that any matcher selects. Glitches are dropped before that."""
    names_by_ceiling = defaultdict(list)
    for name, metric in METRICS.items():
        if metric.measure not in UNCHARTED:
            names_by_ceiling[metric.ceiling].append(name)
    valid = " or ".join(
        _keeping_its_name(f"{selector(names, matcher)} >= 0 <= {ceiling}")
        for ceiling, names in names_by_ceiling.items()
        for matcher in matchers
    )
    resolution = max(times.step // SAMPLES_PER_STEP, SHORTEST_STEP)
    promql = f"avg_over_time(({valid})[{times.step}s:{resolution}s])"
    server = prometheus()
    samples = defaultdict(list)
    for series in server.query_range(promql, Labels, times).data.result if server else ():
        for at, value in series.values:
            samples[int(at)].append((series.metric, value))
    return samples


def _keeping_its_name(promql: str) -> str:
    return f'label_replace({promql}, "averaged", "$1", "__name__", "(.+)")'
