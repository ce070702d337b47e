"""Calls to Kubernetes and Prometheus, as those two count them, for one viewer a page and many."""

import asyncio
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import cycle, islice
from typing import NamedTuple

import httpx
import uvloop
from django.conf import settings

from benchmarks.bench import Bench
from benchmarks.report import Row
from benchmarks.tabs import OPENING_AT_ONCE, Tab, opened, page_with_log
from jobs.logs.sharing import LINGER_SECONDS

VIEWERS = 1000
# Watches are renewed whoever is looking. The rest is the API server's talk with itself.
NOT_COUNTED = re.compile(
    r'verb="WATCH"|[{,]resource="(|leases|endpoints|endpointslices|servicecidrs|ipaddresses)"'
)


class Calls(NamedTuple):
    kubernetes: int
    prometheus: int


def measure(bench: Bench) -> Iterator[Row]:
    """Celery's beat is paused: its calls do not depend on viewers, and would hide theirs."""
    job, beat = bench.turnover.lasting[0], bench.processes["beat"]
    with ExitStack() as cleanup:
        log = cleanup.enter_context(page_with_log(bench, job, lines_a_second=5))
        pages = ["/", "/jobs/", log, "/nodes/", f"/nodes/{job.nodes[0]}/"]
        beat.suspend()
        cleanup.callback(beat.resume)
        before = _calls_once_quiet(bench)
        uvloop.run(_view(bench, pages))
        between = _calls_once_quiet(bench)
        uvloop.run(_view(bench, list(islice(cycle(pages), VIEWERS))))
        after = _calls_once_quiet(bench)

    for name, start, middle, end in zip(Calls._fields, before, between, after, strict=True):
        alone, crowded = middle - start, end - middle
        assert alone, f"a log and charts must have called {name}"
        work = f"Calls to {name.title()} for {VIEWERS:,} viewers of {len(pages)} pages"
        peer = f"one viewer of each, {alone}"
        yield Row(
            f"{work}, with a log and charts", str(crowded), peer, "", "the same", crowded <= alone
        )


async def _view(bench: Bench, pages: list[str]) -> None:
    """All stay for one round of charts, which begins when no earlier round can still be cached."""
    tabs, places = [Tab(bench.admin, path) for path in pages], asyncio.Semaphore(OPENING_AT_ONCE)
    expiry = asyncio.create_task(asyncio.sleep(settings.METRICS_POLL_SECONDS - LINGER_SECONDS))

    async def load(tab: Tab, chart: str) -> None:
        async with places:
            await tab.load_chart(session, f"{chart}?range=15m")

    async with opened(bench.stack.url, tabs) as session:
        await expiry
        await asyncio.gather(*(load(tab, chart) for tab in tabs for chart in tab.charts))


def _calls_once_quiet(bench: Bench) -> Calls:
    """A log's stream is counted when it ends, a little after its last viewer has left."""
    calls = _calls(bench)
    for _ in range(20):
        time.sleep(LINGER_SECONDS + 1)
        if calls == (calls := _calls(bench)):
            return calls
    raise TimeoutError("The calls go on with no viewer and no beat.")


def _calls(bench: Bench) -> Calls:
    kubernetes = bench.cluster.kube.read("GET", "/metrics").decode()
    prometheus = httpx.get(f"{bench.cluster.prometheus}/metrics", timeout=60).text
    requests = re.findall(r"^apiserver_request_total(\{.*}) (\S+)", kubernetes, re.MULTILINE)
    queries = re.findall(r'^prometheus_http_requests_total.*"/api/.*} (\S+)', prometheus, re.M)
    return Calls(
        sum(int(float(count)) for labels, count in requests if not NOT_COUNTED.search(labels)),
        sum(int(float(count)) for count in queries),
    )
