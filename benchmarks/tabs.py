"""Open pages without a browser: each fetches its HTML, then what that tells a browser to."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from html import unescape
from re import findall

import aiohttp

from benchmarks.bench import Bench
from benchmarks.fleet import FleetJob, pod_name
from benchmarks.visitors import Visitor
from cluster.logs import STAMP_BYTES
from jobs.models import Job

OPENING_AT_ONCE = 8


@dataclass
class Tab:
    visitor: Visitor
    path: str
    charts: list[str] = field(default_factory=list)
    readers: list[asyncio.Task[None]] = field(default_factory=list)
    updates: int = 0
    log_delays: list[float] = field(default_factory=list)  # of the last line of each message
    shows_a_log: bool = False

    @property
    def is_live(self) -> bool:
        has_all = self.updates and (self.log_delays or not self.shows_a_log)
        return bool(has_all) and not any(reader.done() for reader in self.readers)

    async def open(self, session: aiohttp.ClientSession, sockets: AsyncExitStack, url: str) -> None:
        async with session.get(self.path, headers=self.visitor.cookie) as response:
            html = await response.text()
        self.charts = _attributes(r"<gpu-charts [^>]*src", html)
        logs = [f"{path}?tail=1000" for path in _attributes(r"<log-viewer [^>]*socket", html)]
        self.shows_a_log = bool(logs)
        for path in [*_attributes("ws-connect", html), *logs]:
            opening = session.ws_connect(path, headers=self.visitor.cookie, origin=url)
            socket = await sockets.enter_async_context(opening)
            self.readers.append(reader := asyncio.create_task(self._read(socket)))
            sockets.callback(reader.cancel)

    async def load_chart(self, session: aiohttp.ClientSession, path: str) -> float:
        """Returns the seconds until the page would ask again."""
        async with session.get(path, headers=self.visitor.cookie) as response:
            return (await response.json())["refreshSeconds"]

    async def _read(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        async for message in socket:
            if message.type == aiohttp.WSMsgType.TEXT:
                self.updates += 1
            elif lines := message.data.splitlines()[1:]:
                printed = datetime.fromisoformat(lines[-1][:STAMP_BYTES].decode())
                self.log_delays.append(time.time() - printed.timestamp())


def _attributes(pattern: str, html: str) -> list[str]:
    return [unescape(value) for value in findall(f'{pattern}="(.*?)"', html)]


@asynccontextmanager
async def opened(url: str, tabs: list[Tab]) -> AsyncIterator[aiohttp.ClientSession]:
    """Enters once every tab has had its first update, and its first log line."""
    session = aiohttp.ClientSession(
        url,
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=1),  # the server's is longer
        cookie_jar=aiohttp.DummyCookieJar(),
        raise_for_status=True,
    )
    places = asyncio.Semaphore(OPENING_AT_ONCE)

    async def open_one(tab: Tab) -> None:
        async with places:
            await tab.open(session, sockets, url)

    async with session, AsyncExitStack() as sockets:
        await asyncio.gather(*map(open_one, tabs))
        deadline = time.monotonic() + 120
        while waiting := [tab.path for tab in tabs if not tab.is_live]:
            assert time.monotonic() < deadline, f"{len(waiting)} are not live, such as {waiting[0]}"
            await asyncio.sleep(0.1)
        yield session


@contextmanager
def page_with_log(bench: Bench, job: FleetJob, lines_a_second: int) -> Iterator[str]:
    """The path of a running job, each of whose pods prints meanwhile."""
    with ExitStack() as printing:
        for rank in range(len(job.nodes)):
            pod = pod_name(job, rank)
            printing.enter_context(bench.cluster.kubelet.printing(pod, lines_a_second))
        yield Job.objects.get(namespace=job.namespace, name=job.name).get_absolute_url()
