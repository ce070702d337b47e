import re
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.report import Row, megabytes
from benchmarks.rows.jobs import get_all

MOST_MEMORY = 300 * 2**20


def measure(bench: Bench) -> Iterator[Row]:
    watcher, peer = bench.processes["watcher"], get_all(bench)
    seconds = bench.ready_at - watcher.create_time()
    work = "Empty database to complete mirror, from the watcher's start"
    yield Row.within(work, [seconds], peer.name, peer.median(), 3)

    [kilobytes] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{watcher.pid}/status").read_text())
    peak, goal = int(kilobytes) * 1024, f"under {megabytes(MOST_MEMORY)}"
    yield Row("The watcher's peak memory", megabytes(peak), target=goal, met=peak < MOST_MEMORY)
