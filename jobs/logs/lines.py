"""Pure work on chunks: bytes that hold whole lines, each after a timestamp of fixed width."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from operator import itemgetter
from typing import NamedTuple

from cluster.logs import STAMP_BYTES

TEXT_START = STAMP_BYTES + 1
STEP_BACK = timedelta(seconds=2)  # far more than stdout and stderr get out of order
MISSING = "Lines may be missing here: they were dropped before they could be read."

_stamp_of = itemgetter(slice(STAMP_BYTES))
_LATER_STAMPS = re.compile(rb"\n.{%d}" % TEXT_START)


class Cursor(NamedTuple):
    """A place in a log: `ordinal` lines on from the first line that reached `stamp`.

    The stamp is the latest so far and not the last, so ties and steps back do not confuse it.
    """

    stamp: bytes = b""
    ordinal: int = 0

    def after(self, chunk: bytes) -> "Cursor":
        lines = chunk.split(b"\n")
        latest = _stamp_of(max(lines))
        if latest <= self.stamp:
            return Cursor(self.stamp, self.ordinal + len(lines) - 1)
        first = 0 if chunk.startswith(latest) else chunk.index(b"\n" + latest) + 1
        return Cursor(latest, chunk.count(b"\n", first))

    @property
    def rewound(self) -> datetime | None:
        """From when to ask for the log again, so that all that follows is in the answer."""
        return datetime.fromisoformat(self.stamp.decode()) - STEP_BACK if self.stamp else None


class Skipper:
    """Drops what comes up to a cursor, from a log that is read again from some earlier place."""

    def __init__(self, cursor: Cursor) -> None:
        self._sought, self._to_drop = cursor

    def feed(self, chunk: bytes) -> bytes:
        if self._sought:
            chunk = split_at(chunk, self._sought)[1]
            if not chunk:
                return chunk
            sought, self._sought = self._sought, b""
            if self._to_drop and not chunk.startswith(sought):
                self._to_drop = 0
                return note(MISSING, sought) + chunk
        if self._to_drop:
            *dropped, chunk = chunk.split(b"\n", self._to_drop)
            self._to_drop -= len(dropped)
        return chunk


def stamp_for(moment: datetime) -> bytes:
    return (
        f"{moment.astimezone(UTC).replace(tzinfo=None).isoformat('T', 'microseconds')}000Z".encode()
    )


def note(text: str, stamp: bytes) -> bytes:
    """A line of our own."""
    return b"%b [GPUDeck] %b\n" % (stamp, " ".join(text.split()).encode())


def last_stamp(chunk: bytes) -> bytes:
    return _stamp_of(chunk[chunk.rfind(b"\n", 0, -1) + 1 :])


def split_at(chunk: bytes, stamp: bytes) -> tuple[bytes, bytes]:
    """Cuts before the first line that has reached `stamp`."""
    offset = 0
    while offset < len(chunk) and chunk[offset : offset + STAMP_BYTES] < stamp:
        offset = chunk.index(b"\n", offset) + 1
    return chunk[:offset], chunk[offset:]


def split_after(chunk: bytes, stamp: bytes) -> tuple[bytes, bytes]:
    """As `split_at` the next stamp, but quicker, and only roughly right where time steps back."""
    if last_stamp(chunk) <= stamp:
        return chunk, b""

    def line_start(offset: int) -> int:
        return chunk.rfind(b"\n", 0, offset) + 1

    def is_later(offset: int) -> bool:
        start = line_start(offset)
        return chunk[start : start + STAMP_BYTES] > stamp

    cut = line_start(bisect_left(range(len(chunk)), True, key=is_later))
    return chunk[:cut], chunk[cut:]


def matching(chunk: bytes, text: str) -> bytes:
    """The lines that hold `text`, in any case."""
    sought = text.casefold()

    def holds(some: bytes) -> bool:
        return sought in some.decode(errors="replace").casefold()

    if not holds(chunk):
        return b""
    return b"".join(line + b"\n" for line in chunk.split(b"\n") if holds(line[TEXT_START:]))


def merged(chunks: Iterable[tuple[str, bytes]]) -> bytes:
    """Labels each chunk's lines and interleaves them by time. Each keeps its own order."""
    lines: list[bytes] = []
    for label, chunk in chunks:
        mark, latest = f" [{label}]".encode(), b""
        for line in chunk.split(b"\n")[:-1]:
            if (stamp := line[:STAMP_BYTES]) > latest:
                latest = stamp
            lines.append(latest + mark + line[STAMP_BYTES:])
    lines.sort(key=_stamp_of)
    return b"\n".join([*lines, b""])


def without_stamps(chunk: bytes) -> bytes:
    return _LATER_STAMPS.sub(b"\n", chunk[TEXT_START:])
