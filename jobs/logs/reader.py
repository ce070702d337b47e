"""Reads one run's log, from its node or from storage, and never the same line twice."""

import asyncio
import gzip
from collections.abc import Awaitable, Callable, Iterator, Sequence
from operator import attrgetter
from typing import IO

from django.db.models import QuerySet

from cluster.logs import CHUNK_BYTES, STAMP_BYTES, LineCutter, LogGateway, Place, Run
from core.prepared import Prepared
from jobs.logs import retention
from jobs.logs.lines import Cursor, Skipper, note
from jobs.models import LogPart


def saved_parts(run: Run) -> list[LogPart]:
    return list(LogPart.objects.filter(run=run.key).order_by("number"))


def last_part(run: Run) -> LogPart | None:
    return next(iter(_last_part(run.key)), None)


@Prepared
def _last_part(key: str) -> QuerySet[LogPart]:
    return LogPart.objects.filter(run=key).order_by("-number")[:1]


def end_of(part: LogPart | None) -> Cursor:
    return Cursor(part.stamp.encode(), part.ordinal) if part else Cursor()


class Reader:
    """Hands each new chunk to `sink`. Any of its reads may fail and be tried again."""

    def __init__(self, run: Run, cursor: Cursor, sink: Callable[[bytes], object]) -> None:
        self.run = run
        self.cursor = cursor
        self.bytes_read = 0
        self._sink = sink
        self._unfinished = b""

    async def from_node(
        self,
        gateway: LogGateway,
        place: Place,
        *,
        follow: bool = False,
        on_open: Callable[[], object] = lambda: None,
        pace: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        """`pace` is awaited between pieces, so that a slow sink can hold up the stream."""
        since = self.cursor.rewound
        cutter, skipper = LineCutter(is_resumed=bool(since)), Skipper(self.cursor)
        self._unfinished = b""
        async with gateway.open(self.run, place, since=since, follow=follow) as log:
            on_open()
            async for piece in log:
                self.take(skipper.feed(cutter.feed(piece)))
                if pace:
                    await pace()
        self._unfinished = skipper.feed(cutter.unfinished_line())
        if place.has_ended:
            self.finish()

    def finish(self) -> None:
        """Lets through a last line that has no newline, once no more of it can come."""
        self.take(self._unfinished)
        self._unfinished = b""

    async def from_storage(self, parts: Sequence[LogPart]) -> None:
        """Where parts were dropped, a line says so."""
        before: LogPart | None = None
        for part in filter(attrgetter("file"), parts):
            if end_of(part) > self.cursor:
                self._unfinished = b""
                is_cut = part.number != (before.number + 1 if before else 0)
                with await asyncio.to_thread(part.file.open) as file:
                    chunks = self.unread(file, end_of(before))
                    while chunk := await asyncio.to_thread(next, chunks, b""):
                        self.take(_cut_at(chunk[:STAMP_BYTES]) + chunk if is_cut else chunk)
                        is_cut = False
                self.cursor = end_of(part)
            before = part
        if parts and (end := end_of(parts[-1])) > self.cursor:
            self.take(_cut_at(end.stamp))
            self.cursor = end

    def unread(self, packed: IO[bytes], start: Cursor) -> Iterator[bytes]:
        """The chunks that are new to this reader, of a file that takes up at `start`."""
        stamp, ordinal = max(self.cursor, start)
        is_later = stamp > start.stamp
        skipper = Skipper(self.cursor if is_later else Cursor(b"", ordinal - start.ordinal))
        with gzip.open(packed, "rb") as text:
            while lines := text.read(CHUNK_BYTES) + text.readline():
                if chunk := skipper.feed(lines):
                    yield chunk

    def take(self, chunk: bytes) -> None:
        if chunk:
            self._sink(chunk)
            self.bytes_read += len(chunk)
            self.cursor = self.cursor.after(chunk)


def _cut_at(stamp: bytes) -> bytes:
    return note(retention.explanation(), stamp)
