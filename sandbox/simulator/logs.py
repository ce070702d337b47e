"""Container output: kept in files, a timestamp before each line, and served as a kubelet does."""

import asyncio
import mmap
import os
import re
import time
from bisect import bisect_left
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from aiohttp import web

CHUNK_BYTES = 2**18
MAX_LINE_BYTES = 2**24
MAX_LOG_BYTES = 2**29
STAMP_BYTES = len("2027-01-02T07:00:55.515016577Z ")
STAMP = re.compile(rb"^.{%d}" % STAMP_BYTES, re.MULTILINE)


def _stamp(nanoseconds: int) -> bytes:
    seconds, fraction = divmod(nanoseconds, 10**9)
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%S}.{fraction:09}Z ".encode()


class Log:
    """The output of one run of a container."""

    def __init__(self, path: Path, *, growing: bool = False) -> None:
        self.path = path
        self.growing = growing
        self._changed = asyncio.Event()
        path.touch()

    async def record(self, output: asyncio.StreamReader) -> None:
        """Like a real runtime, holds back a line until its newline or the end of the output."""
        pending = bytearray()
        with self.path.open("ab", buffering=0) as file:
            while chunk := await output.read(CHUNK_BYTES):
                if file.tell() > MAX_LOG_BYTES:
                    continue
                lines, newline, rest = chunk.rpartition(b"\n")
                if newline or len(pending) > MAX_LINE_BYTES:
                    self._append(file, pending + lines, b"\n")
                    pending.clear()
                    if file.tell() > MAX_LOG_BYTES:
                        self._append(file, b"The sandbox keeps no more of this log.", b"\n")
                        continue
                pending += rest
            if pending:
                self._append(file, pending, b"")

    def note(self, text: str) -> None:
        with self.path.open("ab") as file:
            self._append(file, text.encode(), b"\n")

    def close(self) -> None:
        self.growing = False
        self._changed.set()

    async def read(
        self, tail: int | None, since: bytes, follow: bool
    ) -> AsyncGenerator[bytes, None]:
        """Yields whole lines, many at a time."""
        with self.path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            file.seek(_first_offset(file, tail, since) if size else 0)
            while follow or file.tell() < size:
                if chunk := file.read(CHUNK_BYTES) + file.readline():
                    yield chunk
                    await asyncio.sleep(0)  # A fast reader must not hold up the pods.
                elif self.growing:
                    await self._changed.wait()
                else:
                    return

    def _append(self, file: BinaryIO, lines: bytes | bytearray, end: bytes) -> None:
        stamp = _stamp(time.time_ns())
        file.write(stamp + lines.replace(b"\n", b"\n" + stamp) + end)
        self._changed.set()
        self._changed = asyncio.Event()


def _first_offset(file: BinaryIO, tail: int | None, since: bytes) -> int:
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:

        def line_start(offset: int) -> int:
            return text.rfind(b"\n", 0, offset) + 1

        def stamp_at(offset: int) -> bytes:
            return text[line_start(offset) : line_start(offset) + STAMP_BYTES]

        start = 0 if tail is None else len(text)
        for _ in range(tail or 0):
            if not start:
                break
            start = line_start(start - 1)
        return max(start, bisect_left(range(len(text)), since, key=stamp_at))


async def serve(
    find_log: Callable[[str, str, str, bool], Log], request: web.Request
) -> web.StreamResponse:
    where, query = request.match_info, request.query
    log = find_log(where["namespace"], where["pod"], where["container"], "previous" in query)
    since = b""
    if "sinceTime" in query:
        since = _stamp(int(datetime.fromisoformat(query["sinceTime"]).timestamp()) * 10**9)
    elif "sinceSeconds" in query:
        since = _stamp(max(0, time.time_ns() - int(query["sinceSeconds"]) * 10**9))
    tail = int(query["tailLines"]) if "tailLines" in query else None
    room = int(query.get("limitBytes", 2**63))

    response = web.StreamResponse(headers={"Content-Type": "text/plain"})
    with suppress(ConnectionError):
        await response.prepare(request)
        async with aclosing(log.read(tail, since, "follow" in query)) as chunks:
            async for chunk in chunks:
                text = chunk if "timestamps" in query else STAMP.sub(b"", chunk)
                await response.write(text[:room])
                room -= len(text)
                if room <= 0:
                    break
    return response
