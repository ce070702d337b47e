"""Renders each open panel once per change, and hands the HTML to all who view it."""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from django.db import connection

from core.errors import DATABASE_AWAY
from core.live import hub, next_change
from core.panels import Panel

RENDERING_SHARE = 0.3  # of this process's time; the rest is kept for requests
BURST_SECONDS = 1.0
STUCK_SECONDS = 3  # a render that takes longer is waiting for the database, not working
RETRY_SECONDS = 2

Viewer = Callable[[Panel, str], None]

logger = logging.getLogger(__name__)


class Renderer:
    """Renders at once when things are calm, and within its share of time when they are not."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "panels")
        self._turn = asyncio.Lock()
        self._paid_until = 0.0
        self._stuck_at = math.inf
        self.lacks_database = False

    @property
    def is_stuck(self) -> bool:
        return time.monotonic() > self._stuck_at

    async def render(self, panel: Panel) -> str | None:
        async with self._turn:
            await asyncio.sleep(self._paid_until - time.monotonic())
            started = time.monotonic()
            self._stuck_at = started + STUCK_SECONDS
            try:
                html = await asyncio.wrap_future(self._thread.submit(self._render, panel))
            finally:
                self._stuck_at = math.inf
            cost = min(time.monotonic() - started, STUCK_SECONDS) / RENDERING_SHARE
            self._paid_until = max(self._paid_until, started - BURST_SECONDS) + cost
            return html

    def _render(self, panel: Panel) -> str | None:
        try:
            html = panel.__html__()
        except Exception as error:
            logger.exception("Could not render %r", panel)
            self.lacks_database = isinstance(error, DATABASE_AWAY)
            connection.close()  # in case it is what broke
            return None
        self.lacks_database = False
        return html


class Feed:
    def __init__(self, panel: Panel) -> None:
        self.panel = panel
        self.viewers: set[Viewer] = set()
        self.html: str | None = None
        self.task = asyncio.create_task(self._run())

    async def _run(self) -> None:
        with hub.listen(self.panel.topics()) as changed:
            while True:
                html = await _renderer.render(self.panel)
                if html is not None and html != self.html:
                    self.html = html
                    for viewer in self.viewers:
                        viewer(self.panel, html)
                patience = RETRY_SECONDS if _renderer.lacks_database else self.panel.resend_seconds
                await next_change(changed, patience=patience)


_renderer = Renderer()
_feeds: dict[Panel, Feed] = {}


def is_behind() -> bool:
    return _renderer.lacks_database or _renderer.is_stuck


@contextmanager
def follow(panel: Panel, viewer: Viewer) -> Iterator[None]:
    """Calls `viewer`, which must not block, with the panel's current HTML and each later one."""
    feed = _feeds.get(panel) or _feeds.setdefault(panel, Feed(panel))
    feed.viewers.add(viewer)
    if feed.html is not None:
        viewer(panel, feed.html)
    try:
        yield
    finally:
        feed.viewers.discard(viewer)
        if not feed.viewers:
            _feeds.pop(panel).task.cancel()
