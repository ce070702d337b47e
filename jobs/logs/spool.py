"""One stream for each run of a container, kept on disk, where each viewer reads at its own pace."""

import asyncio
import os
import tempfile
from collections import deque
from dataclasses import dataclass
from typing import IO

from channels.db import database_sync_to_async

from cluster.errors import ClusterError
from cluster.logs import CHUNK_BYTES, LogGateway, Place, Run, log_gateway
from cluster.models import Pod
from cluster.streams import Silent
from jobs.logs.lines import Cursor
from jobs.logs.reader import Reader, saved_parts
from jobs.logs.sharing import Shared
from jobs.models import LogPart

FILE_BYTES = 2**27
MOST_FILES = 8
ENDING_SECONDS = 2
FIRST_RETRY_SECONDS = 0.2
LAST_RETRY_SECONDS = 5.0


@dataclass
class Block:
    """Some lines in a file. Only the newest block grows."""

    file: IO[bytes]
    offset: int
    before: Cursor
    first_line: int
    size: int = 0
    next: "Block | None" = None

    def read(self, start: int) -> bytes:
        return os.pread(self.file.fileno(), self.size - start, self.offset + start)


class Spool(Shared):
    def __init__(self, run: Run) -> None:
        super().__init__()
        self._reader = Reader(run, Cursor(), self._append)
        self._files = deque([_new_file()])
        self.blocks = deque([Block(self._files[0], 0, Cursor(), 0)])
        self.lines = 0
        self.is_loaded = False  # whether it has all that was printed before it began
        self.problem = ""
        self._following: asyncio.Timeout | None = None

    def expect_end(self) -> None:
        """The run is over. A dead node would leave its stream open, so stop waiting soon."""
        if self._following and self._following.when() is None:
            self._following.reschedule(asyncio.get_running_loop().time() + ENDING_SECONDS)

    def close(self) -> None:
        super().close()
        for file in self._files:
            file.close()

    async def work(self) -> None:
        try:
            await self._fill()
        except (OSError, EOFError) as error:
            self.problem = f"The log cannot be read: {getattr(error, 'strerror', None) or error}."
        self.is_loaded = True

    async def _fill(self) -> None:
        parts, is_present = await self._records()
        await self._reader.from_storage(parts)
        if parts and parts[-1].is_last:
            return
        if is_present:
            async with log_gateway() as gateway:
                if await self._follow(gateway):
                    self.problem = ""
                    return
            parts, _ = await self._records()
            await self._reader.from_storage(parts)
        self.problem = _what_is_missing(parts, has_lines=bool(self.lines))

    async def _follow(self, gateway: LogGateway) -> bool:
        """Reads until the node has no more, and returns whether we saw the log's end."""
        delay, saw_end = FIRST_RETRY_SECONDS, False
        while True:
            lines = self.lines
            try:
                if not (place := await gateway.locate(self._reader.run)):
                    self._reader.finish()
                    return saw_end
                # A followed stream does not say where the past ends, so that is read first.
                await self._reader.from_node(gateway, place)
                if place.has_ended:
                    return True
                self.is_loaded, self.problem, saw_end = True, "", False
                self.announce()
                saw_end = await self._read_until_closed(gateway, place)
            except ClusterError as error:
                if delay > FIRST_RETRY_SECONDS:  # once may be a restart, or a proxy's time limit
                    self.problem = f"The log cannot be read for now. {error}"
                    self.announce()
            delay = (
                FIRST_RETRY_SECONDS if self.lines > lines else min(delay * 2, LAST_RETRY_SECONDS)
            )
            await asyncio.sleep(delay)

    async def _read_until_closed(self, gateway: LogGateway, place: Place) -> bool:
        try:
            async with asyncio.timeout(None) as self._following:
                await self._reader.from_node(gateway, place, follow=True)
        except (Silent, TimeoutError):
            return False
        finally:
            self._following = None
        return True

    @database_sync_to_async
    def _records(self) -> tuple[list[LogPart], bool]:
        run = self._reader.run
        return saved_parts(run), Pod.objects.present().filter(uid=run.pod_uid).exists()

    def _append(self, chunk: bytes) -> None:
        block = self.blocks[-1]
        if block.size >= CHUNK_BYTES:
            block = self._new_block(block)
        block.file.write(chunk)
        block.file.flush()
        block.size += len(chunk)
        self.lines += chunk.count(b"\n")
        self.announce()

    def _new_block(self, last: Block) -> Block:
        if last.file.tell() >= FILE_BYTES:
            self._files.append(_new_file())
        file = self._files[-1]
        last.next = Block(file, file.tell(), self._reader.cursor, self.lines)
        self.blocks.append(last.next)
        if len(self._files) > MOST_FILES:
            self._files.popleft().close()
            while self.blocks[0].file.closed:
                self.blocks.popleft().next = None
        return last.next


def _new_file() -> IO[bytes]:
    return tempfile.TemporaryFile()


def _what_is_missing(parts: list[LogPart], *, has_lines: bool) -> str:
    what = "The end of this log" if has_lines else "This log"
    if not parts:
        return f"{what} is lost: Kubernetes removed it before it was saved."
    if parts[-1].problem:
        return f"{what} could not be saved. {parts[-1].problem}"
    return "" if parts[-1].is_last else "What was printed after this log was saved is missing."
