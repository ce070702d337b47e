"""From a change in the cluster to open pages."""

import asyncio
import re
import resource
import socket
import subprocess
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from statistics import median
from uuid import uuid4

import uvloop
from websockets.asyncio.client import ClientConnection, connect

from benchmarks.bench import Bench, Row, ms, p95
from benchmarks.fleet import FleetJob, job_manifest
from jobs.kinds.pytorch import PYTORCH_JOBS
from jobs.models import Job
from launcher import loopback
from launcher.supervisor import Child, Supervisor

VIEWERS = 1000


def measure(bench: Bench) -> Iterator[Row]:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    newest = Job.objects.filter(status="RUNNING").latest("created_at")  # so on the first page
    job = next(job for job in bench.fleet.jobs if job.name == newest.name)
    cookie, allowed = bench.admin.cookie, 2 * bench.kubectl_one_job

    delay = p95(uvloop.run(_delays_after_kubectl(bench, job, cookie)))
    work, peer = "Status change to open page, p95", "when `kubectl get -w` prints it"
    yield Row(
        work, f"{ms(delay)} later", peer, "", f"at most {ms(allowed)} later", delay <= allowed
    )

    _, _, alone = uvloop.run(_fan_out(bench, job, cookie, viewers=1))
    times, html, crowded = uvloop.run(_fan_out(bench, job, cookie, VIEWERS))
    bare = median(uvloop.run(_bare_fan_out(bench, html)))
    yield Row.within(
        f"One change to {VIEWERS:,} open pages", times, "a bare Channels broadcast", bare, 2
    )
    work = f"Reads of Kubernetes for {VIEWERS:,} viewers"
    yield Row(work, str(crowded), f"one viewer, {alone}", "", "the same", crowded <= alone)
    bench.kube.patch(PYTORCH_JOBS, job.namespace, job.name, {"status": job_manifest(job)["status"]})


async def _change(bench: Bench, job: FleetJob) -> str:
    """Gives the job a status whose reason can be recognised."""
    marker = uuid4().hex
    status = job_manifest(replace(job, status="RESTARTING"))["status"]
    status["conditions"][-1]["message"] = marker
    await asyncio.to_thread(
        bench.kube.patch, PYTORCH_JOBS, job.namespace, job.name, {"status": status}
    )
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


async def _delays_after_kubectl(bench: Bench, job: FleetJob, cookie: dict[str, str]) -> list[float]:
    command = bench.kubectl_command(
        "get", "pytorchjob", job.name, "-n", job.namespace, "-w", "-o", "name"
    )
    kubectl = await asyncio.create_subprocess_exec(*command, stdout=subprocess.PIPE)

    async def printed() -> float:
        assert kubectl.stdout
        await kubectl.stdout.readline()
        return time.perf_counter()

    await printed()
    delays = []
    async with _sockets(f"{bench.stack.url}/ws/jobs/", 1, cookie) as [page]:
        for _ in range(60):
            await asyncio.sleep(0.2)
            printing = asyncio.create_task(printed())
            shown, _ = await _arrival(page, await _change(bench, job))
            delays.append(shown - await printing)
    kubectl.terminate()
    await kubectl.wait()
    return delays


async def _fan_out(
    bench: Bench, job: FleetJob, cookie: dict[str, str], viewers: int
) -> tuple[list[float], bytes, int]:
    """The time from each write to the last page, the page's HTML, and the reads that it took."""
    times, reads_before = [], _reads(bench)
    async with _sockets(f"{bench.stack.url}/ws/jobs/", viewers, cookie) as pages:
        for _ in range(9):
            await asyncio.sleep(0.5)
            started = time.perf_counter()
            marker = await _change(bench, job)
            last, html = max(await asyncio.gather(*(_arrival(page, marker) for page in pages)))
            times.append(last - started)
    return times, html, _reads(bench) - reads_before


def _reads(bench: Bench) -> int:
    """All but those of single pods, which saving their logs makes whoever is looking."""
    metrics = bench.kube.read("GET", "/metrics").decode()
    lists = r'resource="pods".*verb="LIST"'
    others = r'resource="(?:nodes|events|jobs|pytorchjobs)".*verb="(?:GET|LIST)"'
    counts = rf"^apiserver_request_total.*(?:{lists}|{others}).*}} (\d+)"
    return sum(map(int, re.findall(counts, metrics, re.MULTILINE)))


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
        supervisor.wait_until(lambda: _listens(port), "the bare Channels server")
        async with _sockets(f"http://{loopback.HOST}:{port}/ws/", VIEWERS, {}) as pages:
            for _ in range(9):
                await asyncio.sleep(0.5)
                started, marker = time.perf_counter(), uuid4().hex
                await pages[0].send(html.decode() + marker)
                last, _ = max(await asyncio.gather(*(_arrival(page, marker) for page in pages)))
                times.append(last - started)
    return times


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((loopback.HOST, port)) == 0
