import time
from collections.abc import Callable, Sequence
from statistics import median
from typing import NamedTuple, TypeVar

T = TypeVar("T")


class Peer(NamedTuple):
    name: str
    time: Callable[[], float]
    runs: int

    def median(self) -> float:
        return median(self.time() for _ in range(self.runs))


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def in_turns(
    time_of: Callable[[T], float], items: Sequence[T], *peers: Peer
) -> tuple[list[float], list[float]]:
    """Our times, and each peer's median. The first item only warms up.

    A peer's runs are spread evenly between ours, so that the machine's drift meets both alike.
    """
    first, *rest = items
    time_of(first)
    ours: list[float] = []
    theirs: list[list[float]] = [[] for _ in peers]
    for item in rest:
        ours.append(time_of(item))
        for peer, times in zip(peers, theirs, strict=True):
            while len(times) < peer.runs * len(ours) / len(rest) - 0.5:
                times.append(peer.time())
    return ours, [median(times) for times in theirs]
