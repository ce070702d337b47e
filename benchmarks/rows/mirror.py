import re
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.bench import Bench
from benchmarks.report import Row, megabytes
from benchmarks.rows.jobs import get_all

MOST_MEMORY = 300 * 2**20


def measure(bench: Bench) -> Iterator[Row]:
    watcher, peer = bench.processes["watcher"], get_all(bench)
    # psutil counts from the time of boot cut to a whole second, which would add up to one.
    booted_at = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
    seconds = bench.ready_at - (booted_at + watcher.create_time() - psutil.boot_time())
    work = "Empty database to complete mirror, from the watcher's start"
    yield Row.within(work, [seconds], peer.name, peer.median(), 3)

    [kilobytes] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{watcher.pid}/status").read_text())
    peak, goal = int(kilobytes) * 1024, f"under {megabytes(MOST_MEMORY)}"
    yield Row("The watcher's peak memory", megabytes(peak), target=goal, met=peak < MOST_MEMORY)
