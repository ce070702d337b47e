"""Nobody is looking, and nothing changes but metrics."""

import time
from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.report import Row

SECONDS = 60  # the longest period of the frequent tasks
MOST_CPU = 0.15


def measure(bench: Bench) -> Iterator[Row]:
    meter = bench.meter()
    time.sleep(SECONDS)
    yield from meter.rows("Idle", MOST_CPU)
