"""Saves a large log as it is printed.

Once a kubelet has rotated a log it serves nothing from before, however recent. Only a stream that
is open at that moment gets every line.
"""

import asyncio
from contextlib import suppress

from channels.db import database_sync_to_async

from cluster.logs import RUNNING, Run, log_gateway
from cluster.streams import Silent
from jobs.logs import archive, turns
from jobs.logs.lines import Cursor
from jobs.logs.reader import Reader, end_of, last_part
from jobs.models import Job

REOPENING_SECONDS = 0.5
CUT = b""


class Escort:
    """Its `work` ends with the run, on a failure, or when another save has come between."""

    def __init__(self, job: Job, run: Run) -> None:
        self._job, self._run = job, run
        self._chunks: asyncio.Queue[bytes] = asyncio.Queue()
        self._reading = asyncio.create_task(self._read())
        self._reading.add_done_callback(lambda _: self._chunks.put_nowait(CUT))
        self._cursor = Cursor()  # where the chunks in the queue take up
        self.work = asyncio.create_task(self._store())

    def dismiss(self) -> None:
        """What it has read is still stored."""
        self._reading.cancel()

    async def _read(self) -> None:
        last = await database_sync_to_async(last_part, thread_sensitive=False)(self._run)
        self._cursor = end_of(last)
        reader = Reader(self._run, self._cursor, self._chunks.put_nowait)
        async with log_gateway() as gateway:
            while await gateway.locate(self._run) == RUNNING:
                with suppress(Silent):
                    await reader.from_node(gateway, RUNNING, follow=True, pace=self._chunks.join)
                    self._chunks.put_nowait(CUT)  # it has probably ended
                    await asyncio.sleep(REOPENING_SECONDS)

    async def _store(self) -> None:
        try:
            while not (self._reading.done() and self._chunks.empty()):
                if not (first := await self._next_chunk()):
                    continue
                async with archive.next_part(self._job, self._run) as draft:
                    if draft.is_last or draft.reader.cursor != self._cursor:
                        return
                    draft.reader.take(first)
                    await self._fill(draft.reader)
                self._cursor = draft.reader.cursor
        finally:
            self.dismiss()
        if not self._reading.cancelled():
            self._reading.result()

    async def _fill(self, part: Reader) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(turns.LONGEST_WAIT.total_seconds()):
                while part.bytes_read < turns.BYTES_PER_TURN and (
                    chunk := await self._next_chunk()
                ):
                    part.take(chunk)

    async def _next_chunk(self) -> bytes:
        chunk = await self._chunks.get()
        self._chunks.task_done()
        return chunk
