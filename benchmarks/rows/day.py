"""A busy day: 200 open pages and 50 more with a log, while jobs come and go."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache
from itertools import cycle, islice

import aiohttp
import uvloop

from benchmarks import totals
from benchmarks.bench import Bench
from benchmarks.fleet import NAMESPACES
from benchmarks.queries import varied
from benchmarks.report import Row, spread
from benchmarks.tabs import Tab, opened, page_with_log

PAGES, LOGS = 200, 50
LINES_A_SECOND = 5  # of each pod
SHARE_OF_THE_MINUTES = 0.2
MOST_PEOPLE = 100


def measure(bench: Bench) -> Iterator[Row]:
    with ExitStack() as cleanup:
        cleanup.enter_context(bench.turnover.going())
        tabs = _tabs(bench, cleanup)
        rows = uvloop.run(_keep_open(bench, tabs))
    yield from rows
    if not bench.turnover.is_going:
        yield totals.check(bench, "after the busy day")


def _tabs(bench: Bench, cleanup: ExitStack) -> list[Tab]:
    """One in ten is the admin's. The rest belong to up to 100 people in all teams."""
    chance, teams = bench.chance("day"), len(NAMESPACES)
    people = range(min(bench.fleet.node_count, MOST_PEOPLE))
    person = cache(lambda number: bench.visitor(f"example-{number}"))
    tabs = []
    for count in range(PAGES):
        number = chance.choice(people)
        paths = {
            "/": 4,
            "/jobs/": 4,
            varied("/jobs/", chance, 1)[0]: 4,
            varied("/nodes/", chance, 1)[0]: 3,
            f"/nodes/{chance.choice(bench.fleet.nodes)}/": 2,
            f"/teams/{NAMESPACES[number % teams]}/quota/": 1,
            "/services/": 1,
            "/models/": 1,
        }
        [path] = chance.choices(list(paths), list(paths.values()))
        tabs.append(Tab(person(number) if count % 10 else bench.admin, path))
    for job in islice(cycle(bench.turnover.lasting[2:]), LOGS):  # other groups take the first two
        path = cleanup.enter_context(page_with_log(bench, job, LINES_A_SECOND))
        tabs.append(Tab(person(NAMESPACES.index(job.namespace)), path))
    return tabs


async def _keep_open(bench: Bench, tabs: list[Tab]) -> list[Row]:
    seconds = 60 * bench.options.minutes * SHARE_OF_THE_MINUTES
    async with opened(bench.stack.url, tabs) as session, asyncio.TaskGroup() as group:
        charts = [(tab, chart) for tab in tabs for chart in tab.charts]
        refreshing = [
            group.create_task(_refresh(session, *each, after=15 * number / len(charts)))
            for number, each in enumerate(charts)
        ]
        for tab in tabs:
            tab.updates, tab.log_delays = 0, []
        ended, meter = bench.turnover.ended, bench.meter()
        times = await asyncio.to_thread(_browse, bench, seconds)
        costs = list(meter.rows("Busy day"))
        dropped = sum(any(reader.done() for reader in tab.readers) for tab in tabs)
        starved = sum(tab.shows_a_log and not tab.log_delays for tab in tabs)
        for task in refreshing:
            task.cancel()

    load = (
        f"{bench.turnover.ended - ended} jobs replaced in {seconds:.0f} s,"
        f" {sum(tab.updates for tab in tabs) / seconds:.0f} updates a second"
    )
    work, lost = f"Busy day: {PAGES} open pages and {LOGS} logs", dropped + starved
    delays = [delay for tab in tabs for delay in tab.log_delays]
    return [
        Row(work, load, "", f"{lost} cut off", "none cut off", not lost),
        *costs,
        Row("Busy day: a job list page", spread(times)),
        Row("Busy day: from a log line's printing to its page", spread(delays)),
    ]


async def _refresh(session: aiohttp.ClientSession, tab: Tab, chart: str, after: float) -> None:
    while True:
        await asyncio.sleep(after)
        after = await tab.load_chart(session, chart)


def _browse(bench: Bench, seconds: float) -> list[float]:
    """Someone asks for a page every half second."""
    times, until = [], time.monotonic() + seconds
    for path in cycle(varied("/jobs/", bench.chance("day"), 200)):
        if time.monotonic() > until:
            break
        times.append(bench.admin.time(path))
        time.sleep(0.5)
    return times
