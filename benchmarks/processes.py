"""The processes of `gpudeck up`, and what they cost."""

import ctypes
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import psutil

from benchmarks.report import Row, megabytes
from tests.support.postgres import Postgres

NAMES = {"web": "web", "watch": "watcher", "worker": "worker", "beat": "beat"}  # by command
MOST_MEMORY = 2**30


def processes_of(up: int) -> dict[str, psutil.Process]:
    found = {"up": psutil.Process(up)}
    for child in found["up"].children():
        if child.name().startswith(("redis", "valkey")):
            found["Redis"] = child
        found |= {NAMES[word]: child for word in child.cmdline() if word in NAMES}
    assert found.keys() >= {*NAMES.values(), "Redis"}, f"found only {', '.join(found)}"
    return found


def cpu_clock(process: psutil.Process) -> Callable[[], float]:
    """psutil counts in ticks of 10 ms, which is as long as a page takes."""
    clock = ctypes.c_int()
    ctypes.CDLL(None).clock_getcpuclockid(process.pid, ctypes.byref(clock))
    return partial(time.clock_gettime, clock.value)


class Meter:
    """Counts from when it is made. Pages that processes share, such as SQLite's, count once."""

    def __init__(self, ours: dict[str, psutil.Process], postgres: Postgres | None) -> None:
        self._ours, self._postgres = ours, postgres
        self._started, self._before = time.monotonic(), self._read()

    def rows(self, when: str, most_cpu: float | None = None) -> Iterator[Row]:
        seconds, now = time.monotonic() - self._started, self._read()
        cpu = {name: (used - self._before[name][0]) / seconds for name, (used, _) in now.items()}
        memory = {name: size for name, (_, size) in now.items()}

        used = sum(cpu[name] for name in self._ours)
        each = ", ".join(f"{name} {share:.1%}" for name, share in cpu.items())
        target = (f"under {most_cpu:.0%}", used < most_cpu) if most_cpu else ("", None)
        yield Row(f"{when}: CPU", f"{used:.1%} of a core", "", each, *target)
        held = sum(memory[name] for name in self._ours)
        each = ", ".join(f"{name} {megabytes(size)}" for name, size in memory.items())
        yield Row(f"{when}: memory", megabytes(held), "", each, "under 1 GB", held < MOST_MEMORY)

    def _read(self) -> dict[str, tuple[float, int]]:
        found = {name: _use_of([process]) for name, process in self._ours.items()}
        if self._postgres:
            found["beside them PostgreSQL"] = _use_of(self._postgres.processes())
        return found


def _use_of(processes: list[psutil.Process]) -> tuple[float, int]:
    seconds = size = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):  # PostgreSQL's come and go, and their parent counts on
            seconds += sum(process.cpu_times()[:4])
            size += process.memory_full_info().pss
    return seconds, size
