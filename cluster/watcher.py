"""The process that keeps the mirror: a thread reads each resource, and one thread writes."""

import logging
import queue
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import Any

from django.conf import settings
from django.db import connection
from django.utils import timezone

from cluster import identity
from cluster.discovery import discover
from cluster.errors import Unreachable
from cluster.gateway import kubernetes
from cluster.mirrors import Mirror, registry
from cluster.models import Source
from cluster.watching import Change, Failed, Listed, Watch
from cluster.writer import BATCH_SIZE, Writer
from core.errors import DATABASE_AWAY

CHECK_SECONDS = 0.5
DEADLOCK = "40P01"  # PostgreSQL's code
GATHERING_SECONDS = 0.05
BURST_BATCHES = 10
FAILURES_TO_WAIT_OUT = 4  # of a first listing, before later stages go ahead without it

logger = logging.getLogger(__name__)

Inbox = queue.Queue[tuple["Reader", Change]]


class Reader(threading.Thread):
    def __init__(
        self, mirror: Mirror[Any], version: str, inbox: Inbox, after: list["Reader"]
    ) -> None:
        super().__init__(name=mirror.name, daemon=True)
        self.mirror = mirror
        self.resource = mirror.resource_at(version)
        self.watch = Watch(
            kubernetes(), self.resource.path(mirror.namespace), mirror.label_selector
        )
        self.writer = Writer(mirror, self.resource)
        self.has_listed = threading.Event()
        self._inbox = inbox
        self._after = after

    def run(self) -> None:
        while self._after:
            self._after.pop().has_listed.wait()
        try:
            failures = 0
            for change in self.watch.changes():
                if self.watch.stopped.is_set():
                    break
                self._inbox.put((self, change))
                failures += isinstance(change, Failed)
                if isinstance(change, Listed) or failures >= FAILURES_TO_WAIT_OUT:
                    self.has_listed.set()
        finally:
            self.has_listed.set()


class Watcher:
    def __init__(self) -> None:
        self.stopped = threading.Event()
        self._readers: dict[str, Reader | None] = {}
        self._inbox: Inbox = queue.Queue(maxsize=4 * BATCH_SIZE)  # bounds memory during a listing
        self._small_batches_at = deque([0.0], maxlen=BURST_BATCHES)

    def run(self) -> None:
        self._persist(self._start)
        check_at = 0.0
        while not self.stopped.is_set():
            if time.monotonic() >= check_at:
                self._persist(self._follow_sources)
                check_at = time.monotonic() + CHECK_SECONDS
            for reader, changes in self._next_batch().items():
                if not reader.watch.stopped.is_set():
                    self._persist(partial(reader.writer.apply, changes))

    def _start(self) -> None:
        try:
            identity.bind()
            discover()
        except Unreachable as error:
            for name in registry:
                Source.objects.report(name, Source.State.FAILING, str(error))
            raise
        Source.objects.filter(name__in=registry).update(
            state=Source.State.LISTING,
            started_at=timezone.now(),
            stale_after=timedelta(seconds=3 * settings.WATCH_SECONDS),
        )

    def _follow_sources(self) -> None:
        """Starts and replaces readers as Celery's discovery and reconcile ask."""
        sources = Source.objects.in_bulk(registry)
        for mirror in sorted(registry.values(), key=lambda mirror: mirror.stage):
            source, reader = sources[mirror.name], self._readers.get(mirror.name)
            version = reader.resource.version if reader and reader.is_alive() else ""
            if (
                mirror.name in self._readers
                and version == source.version
                and not source.needs_listing
            ):
                continue
            if reader:
                reader.watch.stopped.set()
            Source.objects.filter(name=mirror.name).update(needs_listing=False)
            self._readers[mirror.name] = self._read(mirror, source.version)

    def _read(self, mirror: Mirror[Any], version: str) -> Reader | None:
        if not version:  # its objects went with its CRD
            Writer(mirror, mirror.resources[0]).apply([Listed(set())])
            Source.objects.report(mirror.name, Source.State.ABSENT)
            return None
        earlier = [r for r in self._readers.values() if r and r.mirror.stage < mirror.stage]
        reader = Reader(mirror, version, self._inbox, after=earlier)
        reader.start()
        return reader

    def _next_batch(self) -> dict[Reader, list[Change]]:
        """Whatever has piled up: one change when things are calm, hundreds when they are not."""
        self._gather()
        batch = defaultdict(list)
        with suppress(queue.Empty):
            for taken in range(BATCH_SIZE):
                reader, change = self._inbox.get(block=not taken, timeout=CHECK_SECONDS)
                batch[reader].append(change)
        return dict(sorted(batch.items(), key=lambda item: item[0].mirror.stage))

    def _gather(self) -> None:
        """A batch of one costs nearly as much as one of ten, so steady churn is let pile up."""
        if self._inbox.qsize() < BATCH_SIZE / 2:
            if time.monotonic() - self._small_batches_at[0] < BURST_BATCHES * GATHERING_SECONDS:
                time.sleep(GATHERING_SECONDS)
            self._small_batches_at.append(time.monotonic())

    def _persist(self, step: Callable[[], None]) -> None:
        while not self.stopped.is_set():
            try:
                return step()
            except (*DATABASE_AWAY, Unreachable) as error:
                logger.warning("Will try again: %s", error)
                is_deadlock = getattr(error.__cause__, "sqlstate", None) == DEADLOCK
                if not (is_deadlock or isinstance(error, Unreachable)):
                    connection.close()  # the lead goes with it
                self.stopped.wait(2)
        return None
