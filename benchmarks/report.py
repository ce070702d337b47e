"""The rows of the speed table, and where they are written."""

import time
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median, quantiles
from typing import NamedTuple, Self

HEAD = "| Work | GPUDeck | Peer | Result | Target | Met |\n|---|---|---|---|---|---|"


class Row(NamedTuple):
    work: str
    ours: str
    peer: str = ""
    result: str = ""
    target: str = ""
    met: bool | None = None  # None without a target
    is_detail: bool = False  # printed only if it misses; the file has them all

    @classmethod
    def faster(cls, work: str, ours: list[float], name: str, peer: float, times: float) -> Self:
        ratio = peer / median(ours)
        result, goal = f"{ratio:.1f}x faster", f"{times:g}x faster"
        return cls(work, spread(ours), f"{name}, {ms(peer)}", result, goal, ratio >= times)

    @classmethod
    def within(
        cls, work: str, ours: list[float], name: str, peer: float, times: float | None
    ) -> Self:
        ratio = median(ours) / peer
        target = (f"at most {times:g}x", ratio <= times) if times else ("", None)
        return cls(work, spread(ours), f"{name}, {ms(peer)}", f"{ratio:.1f}x its time", *target)

    def __str__(self) -> str:
        met = {True: "yes", False: "**no**", None: ""}[self.met]
        return f"| {' | '.join([*self[:5], met])} |"


def ms(seconds: float) -> str:
    return f"{seconds * 1000:,.{1 if seconds < 0.1 else 0}f} ms"


def megabytes(size: float) -> str:
    return f"{size / 2**20:,.{1 if size < 2**24 else 0}f} MB"


def p95(samples: list[float]) -> float:
    return quantiles(samples, n=20, method="inclusive")[-1]


def spread(samples: list[float]) -> str:
    return ms(median(samples)) + (f" (p95 {ms(p95(samples))})" if len(samples) >= 20 else "")


class Report:
    """Writes each row as it comes, so that a run which is cut short keeps what it has."""

    def __init__(self, file: Path, title: str) -> None:
        self.failures: list[str] = []
        self._file = file
        self._rows: list[Row] = []
        self._seconds: dict[str, float] = {}
        self._started = time.monotonic()
        self._write(f"\n## {title}\n\n{HEAD}")

    def add(self, rows: Iterable[Row]) -> None:
        for row in rows:
            self._rows.append(row)
            self._write(str(row), is_printed=row.met is False or not row.is_detail)

    @contextmanager
    def group(self, name: str) -> Iterator[None]:
        """A failure ends this group alone."""
        started = time.monotonic()
        try:
            yield
        except Exception as error:
            traceback.print_exc()
            self.failures.append(name)
            cause = " ".join(f"{type(error).__name__}: {error}".split())[:500]
            self.add([Row(f"The group `{name}` failed", cause, met=False)])
        self._seconds[name] = time.monotonic() - started

    def finish(self) -> None:
        judged = [row.met for row in self._rows if row.met is not None]
        groups = ", ".join(f"{name} {seconds:.0f}" for name, seconds in self._seconds.items())
        self._write(
            f"\n{sum(judged)} of {len(judged)} targets met."
            f" Groups that failed: {', '.join(self.failures) or 'none'}."
            f" {(time.monotonic() - self._started) / 60:.1f} minutes; in seconds: {groups}."
        )

    def _write(self, text: str, *, is_printed: bool = True) -> None:
        with self._file.open("a") as file:
            print(text, file=file)
        if is_printed:
            print(text, flush=True)
