"""In Chromium: loading three pages, and leaving them open while jobs come and go."""

import json
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import Any

from django.conf import settings
from playwright.sync_api import Browser, sync_playwright

from benchmarks import totals
from benchmarks.bench import Bench
from benchmarks.report import Row, megabytes, ms
from benchmarks.tabs import page_with_log
from tests.support.browser import launch

PROBE = Path(__file__).parents[1].joinpath("probe.js").read_text()
LINES_A_SECOND = 1000
LOADS = 3
SHARE_ALONE = 0.15  # of the minutes, before other groups share the machine
LONGEST_TASK = 0.2  # a slower answer to a click is felt
MOST_GROWTH = 1.5


class Window:
    """Has a cache and a heap of its own."""

    def __init__(self, browser: Browser, bench: Bench, path: str, selector: str) -> None:
        url, size = bench.stack.url, {"width": 1440, "height": 900}
        context = browser.new_context(base_url=url, viewport=size, bypass_csp=True)
        cookie = {"name": settings.SESSION_COOKIE_NAME, "value": bench.admin.session_key}
        context.add_cookies([{**cookie, "url": url}])
        context.add_init_script(f"{PROBE}\nwatchFor({json.dumps(selector)});")
        context.set_default_timeout(120_000)
        self.close = context.close
        self.page, self._path = context.new_page(), path
        self._devtools = context.new_cdp_session(self.page)

    def load(self) -> dict[str, Any]:
        self.page.goto("about:blank")
        self.page.goto(self._path)
        self.page.wait_for_function("probe.usableAt", polling=100)
        return self.take_probe()

    def take_probe(self) -> dict[str, Any]:
        """What has happened since the last call."""
        return self.page.evaluate("""() => {
            const taken = { ...probe, fetchedBytes: probe.fetchedBytes() };
            Object.assign(probe, { longTasks: [], socketBytes: 0, messages: 0 });
            return taken;
        }""")

    def heap(self) -> tuple[int, int]:
        """Bytes of JavaScript objects, and DOM nodes, that are still in use."""
        self._devtools.send("HeapProfiler.collectGarbage")
        used = self._devtools.send("Runtime.getHeapUsage")["usedSize"]
        return used, self._devtools.send("Memory.getDOMCounters")["nodes"]


def measure(bench: Bench) -> Iterator[Row]:
    with ExitStack() as cleanup:
        playwright = cleanup.enter_context(sync_playwright())
        browser = launch(playwright)
        job = bench.turnover.lasting[1]
        log = cleanup.enter_context(page_with_log(bench, job, LINES_A_SECOND // len(job.nodes)))
        pages = {
            "job list": ("/jobs/", "#job-list tbody tr"),
            "fleet map": ("/nodes/", "fleet-map:defined"),
            f"log of {LINES_A_SECOND:,} lines a second": (log, ".log-lines > *"),
        }
        for name, page in pages.items():
            yield from _loading(name, [Window(browser, bench, *page) for _ in range(LOADS)])
        windows = {name: Window(browser, bench, *page) for name, page in pages.items()}
        with bench.turnover.going():
            yield from _left_open(bench, windows)
    yield totals.check(bench, f"after {bench.turnover.ended} jobs were replaced")


def _loading(name: str, windows: list[Window]) -> Iterator[Row]:
    loads = []
    for window in windows:
        loads.append((window.load(), window.load()))
        window.close()
    for visit, probes in zip(["first visit", "next visit"], zip(*loads, strict=True), strict=True):
        seconds = median(probe["usableAt"] for probe in probes) / 1000
        size = median(probe["fetchedBytes"] for probe in probes)
        tasks = _long_tasks(probes[-1])
        yield Row(
            f"Chromium, {name}: usable, {visit}", ms(seconds), "", f"{size / 1024:,.0f} kB; {tasks}"
        )


def _left_open(bench: Bench, windows: dict[str, Window]) -> Iterator[Row]:
    minutes = bench.options.minutes
    for window in windows.values():
        window.load()
    until, alone = time.monotonic() + 60 * minutes, 60 * minutes * SHARE_ALONE
    wait = next(iter(windows.values())).page.wait_for_timeout  # which keeps Playwright's pipe empty

    for window in windows.values():
        window.take_probe()
    wait(1000 * alone)
    for name, probe in [(name, window.take_probe()) for name, window in windows.items()]:
        messages, size = probe["messages"] / alone, probe["socketBytes"] / alone
        sent = f"{messages:.1f} messages and {size / 1024:,.0f} kB a second"
        is_responsive = max(probe["longTasks"], default=0) <= 1000 * LONGEST_TASK
        work, goal = f"Chromium, {name}: {alone:.0f} s of churn", f"none over {ms(LONGEST_TASK)}"
        yield Row(work, _long_tasks(probe), "", sent, goal, is_responsive)
    early = {name: window.heap() for name, window in windows.items()}

    with ThreadPoolExecutor(1) as thread:
        others = thread.submit(bench.meanwhile)
        while time.monotonic() < until or not others.done():
            wait(1000)
        others.result()
    for window in windows.values():
        window.take_probe()
    for name, window in windows.items():
        window.page.wait_for_function("probe.messages", polling=100)  # a dead page would be flat
        (size, nodes), (size_before, nodes_before) = window.heap(), early[name]
        growth = size / size_before  # nodes come and go with the lines that a log holds
        yield Row(
            f"Chromium, {name}: heap after {minutes:g} minutes of churn",
            f"{megabytes(size)}, {nodes:,} nodes",
            f"after {alone:.0f} s, {megabytes(size_before)}, {nodes_before:,} nodes",
            f"{growth:.1f}x",
            f"at most {MOST_GROWTH}x",
            growth <= MOST_GROWTH,
        )


def _long_tasks(probe: dict[str, Any]) -> str:
    tasks = probe["longTasks"]
    return f"{len(tasks)} long tasks" + (f", at most {ms(max(tasks) / 1000)}" if tasks else "")
