"""List, then watch, for ever: one resource as a stream of changes."""

import logging
import threading
from collections.abc import Iterator
from typing import NamedTuple

import msgspec
from django.conf import settings

from cluster.errors import ClusterError, Expired, error_for
from cluster.gateway import Kubernetes, Query, Status
from cluster.objects import Shape

PAGE_SIZE = 500
SILENCE_MARGIN = 0.25  # how far past its timeout a watch may stay silent before we give it up
LONGEST_RETRY_SECONDS = 5

logger = logging.getLogger(__name__)


class Seen(NamedTuple):
    uid: str
    resource_version: str
    name: str
    json: msgspec.Raw
    deleted: bool = False


class Listed(NamedTuple):
    """A listing ended, so every object outside `uids` is gone."""

    uids: set[str]


class Connected(NamedTuple):
    """A watch began, so the cluster still answers and nothing was missed."""


class Failed(NamedTuple):
    error: ClusterError


Change = Seen | Listed | Connected | Failed


class _Position(Shape):
    uid: str = ""
    name: str = ""
    resource_version: str = ""
    next_page: str = msgspec.field(default="", name="continue")


class _Object(Shape):
    metadata: _Position


class _Page(_Object):
    items: list[msgspec.Raw] | None = None


class _WatchEvent(Shape):
    type: str
    object: msgspec.Raw


_decode_object = msgspec.json.Decoder(_Object).decode
_decode_event = msgspec.json.Decoder(_WatchEvent).decode


class Watch:
    def __init__(self, cluster: Kubernetes, path: str, label_selector: str = "") -> None:
        self.cluster = cluster
        self.path = path
        self.query: Query = {"labelSelector": label_selector}
        self.stopped = threading.Event()
        self._resume_from: str | None = None

    def changes(self) -> Iterator[Change]:
        delay = 0.0
        while not self.stopped.wait(delay):
            try:
                if self._resume_from is None:
                    yield from self.list()
                yield from self._watch()
                delay = 0.05
            except Expired:
                self._resume_from, delay = None, 0.2
            except ClusterError as error:
                yield Failed(error)
                delay = min(2 * delay + 0.25, LONGEST_RETRY_SECONDS)
            except msgspec.DecodeError as error:
                logger.warning("A reply for %s was cut short or garbled: %s", self.path, error)
                yield Failed(ClusterError(f"Kubernetes sent an unreadable reply: {error}."))
                self._resume_from, delay = None, LONGEST_RETRY_SECONDS

    def list(self, accept: str = "application/json") -> Iterator[Seen | Listed]:
        uids: set[str] = set()
        position = _Position()
        while True:
            query = {**self.query, "limit": PAGE_SIZE, "continue": position.next_page}
            body = self.cluster.read("GET", self.path, query=query, headers={"Accept": accept})
            page = msgspec.json.decode(body, type=_Page)
            for item in page.items or []:
                seen = _identify(item)
                uids.add(seen.uid)
                yield seen
            position = page.metadata
            if not position.next_page:
                break
        self._resume_from = position.resource_version
        yield Listed(uids)

    def _watch(self) -> Iterator[Seen | Connected]:
        query = {
            **self.query,
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": self._resume_from or "",
            "timeoutSeconds": settings.WATCH_SECONDS,
        }
        patience = settings.WATCH_SECONDS * (1 + SILENCE_MARGIN)
        with self.cluster.open("GET", self.path, query=query, patience=patience) as response:
            yield Connected()
            for line in response:
                event = _decode_event(line)
                if event.type == "ERROR":
                    status = msgspec.json.decode(event.object, type=Status)
                    # A 504 here means that our version is from the future: etcd was restored.
                    raise error_for(410 if status.code == 504 else status.code, status.message)
                seen = _identify(event.object, deleted=event.type == "DELETED")
                self._resume_from = seen.resource_version
                if event.type != "BOOKMARK":
                    yield seen


def _identify(json: msgspec.Raw, *, deleted: bool = False) -> Seen:
    metadata = _decode_object(json).metadata
    return Seen(metadata.uid, metadata.resource_version, metadata.name, json, deleted)
