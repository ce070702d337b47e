"""The fleet's totals over time."""

import time
from collections import defaultdict
from datetime import timedelta

from django.db.models import Avg, F, Min

from cluster.models import Source
from cluster.resources import NODES, PODS
from core.db import upsert
from nodes.figures import Figures
from nodes.models import FleetSample

KEPT = timedelta(days=31)
COLUMNS = ("total", "allocated", "busy", "utilization", "memory", "power")


def record(figures: Figures) -> None:
    """Leaves a gap while the mirror is incomplete or old."""
    sources = Source.objects.filter(name__in=[NODES.name, PODS.name], state=Source.State.CURRENT)
    if sum(not source.is_stale for source in sources) < 2:
        return
    now = int(time.time())
    upsert(FleetSample, [FleetSample(at=now, **{name: getattr(figures, name) for name in COLUMNS})])
    FleetSample.objects.filter(at__lt=now - KEPT.total_seconds()).delete()


def first_moment() -> int | None:
    return FleetSample.objects.aggregate(first=Min("at"))["first"]


def means(times: range) -> dict[str, dict[int, float | None]]:
    """Each column's mean over the step that ends at each of the times."""
    samples = FleetSample.objects.filter(at__gt=times.start - times.step, at__lte=times[-1])
    steps = samples.values(step=(F("at") - times.start + times.step - 1) / times.step)
    columns: defaultdict[str, dict[int, float | None]] = defaultdict(dict)
    averaged = steps.annotate(*(Avg(name) for name in COLUMNS))
    for step, *values in averaged.values_list("step", *(f"{name}__avg" for name in COLUMNS)):
        for name, value in zip(COLUMNS, values, strict=True):
            columns[name][times[step]] = value
    return columns
