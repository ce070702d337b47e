"""From a change in the cluster to open pages."""

import asyncio
import re
import subprocess
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from statistics import median
from uuid import uuid4

import uvloop
from websockets.asyncio.client import ClientConnection, connect

from benchmarks.bench import Bench
from benchmarks.fleet import FleetJob
from benchmarks.report import Row, ms, p95
from benchmarks.rows.jobs import get_one
from benchmarks.turnover import report_status
from launcher import loopback
from launcher.supervisor import Child, Supervisor

VIEWERS = 1000


def measure(bench: Bench) -> Iterator[Row]:
    job = bench.fleet.small_job("watched", "RUNNING")
    bench.turnover.add(job)  # the newest, so it is on the first page

    allowed = 2 * get_one(bench).median()
    delay = p95(uvloop.run(_delays_after_kubectl(bench, job)))
    work, peer = "Status change to open page, p95", "when `kubectl get -w` prints it"
    goal = f"at most {ms(allowed)} later"
    yield Row(work, f"{ms(delay)} later", peer, "", goal, delay <= allowed)

    times, html = uvloop.run(_fan_out(bench, job))
    bare = median(uvloop.run(_bare_fan_out(bench, html)))
    work = f"One change to {VIEWERS:,} open pages"
    yield Row.within(work, times, "a bare Channels broadcast", bare, 2)
    report_status(bench.cluster.kube, job)


async def _change(bench: Bench, job: FleetJob) -> str:
    """Gives the job a status whose reason can be recognised."""
    marker, restarting = uuid4().hex, replace(job, status="RESTARTING")
    await asyncio.to_thread(report_status, bench.cluster.kube, restarting, marker)
    return marker


@asynccontextmanager
async def _sockets(
    url: str, count: int, headers: dict[str, str]
) -> AsyncIterator[list[ClientConnection]]:
    address, headers = url.replace("http", "ws"), {**headers, "Origin": re.sub("/ws/.*", "", url)}
    async with AsyncExitStack() as stack:
        yield [
            await stack.enter_async_context(
                connect(address, additional_headers=headers, compression=None, max_queue=None)
            )
            for _ in range(count)
        ]


async def _arrival(page: ClientConnection, marker: str) -> tuple[float, bytes]:
    async with asyncio.timeout(30):
        while marker.encode() not in (message := await page.recv(decode=False)):
            pass
    return time.perf_counter(), message


async def _delays_after_kubectl(bench: Bench, job: FleetJob) -> list[float]:
    command = bench.peers.kubectl_command(
        "get", "pytorchjob", job.name, "-n", job.namespace, "-w", "-o", "name"
    )
    kubectl = await asyncio.create_subprocess_exec(*command, stdout=subprocess.PIPE)

    async def printed() -> float:
        assert kubectl.stdout
        await kubectl.stdout.readline()
        return time.perf_counter()

    await printed()
    delays = []
    async with _sockets(f"{bench.stack.url}/ws/jobs/", 1, bench.admin.cookie) as [page]:
        for _ in range(60):
            await asyncio.sleep(0.2)
            printing = asyncio.create_task(printed())
            shown, _ = await _arrival(page, await _change(bench, job))
            delays.append(shown - await printing)
    kubectl.terminate()
    await kubectl.wait()
    return delays


async def _fan_out(bench: Bench, job: FleetJob) -> tuple[list[float], bytes]:
    """The time from each write to the last page, and the page's HTML."""
    times = []
    async with _sockets(f"{bench.stack.url}/ws/jobs/", VIEWERS, bench.admin.cookie) as pages:
        for _ in range(9):
            await asyncio.sleep(0.5)
            started = time.perf_counter()
            marker = await _change(bench, job)
            last, html = max(await asyncio.gather(*(_arrival(page, marker) for page in pages)))
            times.append(last - started)
    return times, html


async def _bare_fan_out(bench: Bench, html: bytes) -> list[float]:
    port = loopback.free_port()
    options = [f"--port={port}", "--lifespan=off", "--log-level=error"]
    server = Child.python(
        "Bare Channels", "uvicorn", "benchmarks.bare_channels:application", *options
    )
    server.env = {**server.env, "REDIS_URL": bench.stack.environment["REDIS_URL"]}
    times = []
    with Supervisor() as supervisor:
        supervisor.start(server)
        supervisor.wait_until(lambda: loopback.is_listening(port), "the bare Channels server")
        async with _sockets(f"http://{loopback.HOST}:{port}/ws/", VIEWERS, {}) as pages:
            for _ in range(9):
                await asyncio.sleep(0.5)
                started, marker = time.perf_counter(), uuid4().hex
                await pages[0].send(html.decode() + marker)
                last, _ = max(await asyncio.gather(*(_arrival(page, marker) for page in pages)))
                times.append(last - started)
    return times
