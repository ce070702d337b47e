"""Reads one run's log, from its node or from storage, and never the same line twice."""

import asyncio
import gzip
from collections.abc import Callable, Sequence

from cluster.logs import CHUNK_BYTES, LineCutter, LogGateway, Place, Run
from jobs.logs.lines import Cursor, Skipper
from jobs.models import LogPart


def saved_parts(run: Run) -> list[LogPart]:
    return list(LogPart.objects.filter(run=run.key).order_by("number"))


def end_of(parts: Sequence[LogPart]) -> Cursor:
    return Cursor(parts[-1].stamp.encode(), parts[-1].ordinal) if parts else Cursor()


class Reader:
    """Hands each new chunk to `sink`. Any of its reads may fail and be tried again."""

    def __init__(self, run: Run, cursor: Cursor, sink: Callable[[bytes], object]) -> None:
        self.run = run
        self.cursor = cursor
        self._sink = sink
        self._unfinished = b""

    async def from_node(
        self,
        gateway: LogGateway,
        place: Place,
        *,
        follow: bool = False,
        on_open: Callable[[], object] = lambda: None,
    ) -> None:
        cutter, skipper = LineCutter(), Skipper(self.cursor)
        self._unfinished = b""
        async with gateway.open(self.run, place, since=self.cursor.rewound, follow=follow) as log:
            on_open()
            async for piece in log:
                self._take(skipper.feed(cutter.feed(piece)))
        self._unfinished = skipper.feed(cutter.unfinished_line())
        if place.has_ended:
            self.finish()

    def finish(self) -> None:
        """Lets through a last line that has no newline, once no more of it can come."""
        self._take(self._unfinished)
        self._unfinished = b""

    async def from_storage(self, parts: Sequence[LogPart]) -> None:
        if end_of(parts) <= self.cursor:
            return
        skipper = Skipper(self.cursor)
        self._unfinished = b""
        for part in parts:
            with await asyncio.to_thread(part.file.open) as file, gzip.open(file) as text:
                while chunk := await asyncio.to_thread(_whole_lines, text):
                    self._take(skipper.feed(chunk))

    def _take(self, chunk: bytes) -> None:
        if chunk:
            self._sink(chunk)
            self.cursor = self.cursor.after(chunk)


def _whole_lines(text: gzip.GzipFile) -> bytes:
    return text.read(CHUNK_BYTES) + text.readline()
