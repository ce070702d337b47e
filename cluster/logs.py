"""Reads containers' logs without holding a thread. Failures are `ClusterError`s."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

import aiohttp
import msgspec

from cluster import streams
from cluster.errors import ClusterError, NotFound
from cluster.models import Pod
from cluster.pod_facts import Container, PodObject
from cluster.resources import PODS

READ_SECONDS = 8
QUIET_SECONDS = 120  # after which a followed stream may be dead without our knowing
CHUNK_BYTES = 2**18
LONGEST_LINE = 2**20

STAMP_BYTES = len("2027-01-02T07:00:55.515016577Z")
STAMP = re.compile(rb"^([\d-]{10}T[\d:]{8})(\.\d{9})(Z|[+-]\d\d:\d\d) ", re.MULTILINE)


@dataclass(frozen=True)
class Run:
    """One run of one container. Each has a log of its own."""

    namespace: str
    pod_name: str
    pod_uid: str
    container: str
    number: int  # how often the container had restarted

    @property
    def key(self) -> str:
        return f"{self.pod_uid}/{self.container}/{self.number}"


class Place(NamedTuple):
    """How to ask the node for a run's log."""

    previous: bool
    has_ended: bool


RUNNING = Place(previous=False, has_ended=False)


def kept_runs(container: Container) -> dict[int, Place]:
    """The runs whose logs a node serves, by number: the latest, and the one before."""
    state, kept = container.state, {}
    endings = {each.reason for each in (state.terminated, container.last_state.terminated) if each}
    if endings == {"ContainerStatusUnknown"} and not state.running:
        # A kubelet that loses sight of a container, as in an eviction, counts that as a restart.
        is_previous = bool(container.last_state.terminated)
        return {max(container.restarts - 1, 0): Place(is_previous, has_ended=True)}
    is_waiting = not (state.running or state.terminated)
    if container.last_state.terminated:
        # A restart is counted once it has happened, not while it is waited for.
        number = container.restarts if is_waiting else container.restarts - 1
        kept[max(number, 0)] = Place(previous=True, has_ended=True)
    if not is_waiting:
        kept[container.restarts] = Place(previous=False, has_ended=bool(state.terminated))
    return kept


class LineCutter:
    """Turns a stream's pieces into chunks of whole lines that start with a timestamp in UTC.

    A runtime stores a long line, such as a progress bar, in parts with a time each. So a log that
    is resumed from some time may begin with the end of an earlier line, which has no timestamp.
    """

    def __init__(self, *, is_resumed: bool = False) -> None:
        self._rest = b""
        self._seeks_a_stamp = is_resumed

    def feed(self, piece: bytes) -> bytes:
        text = self._rest + piece
        if self._seeks_a_stamp:
            if not (first := STAMP.search(text)):
                self._rest = text[-CHUNK_BYTES:]  # if nothing follows, it is a kubelet's complaint
                return b""
            text, self._seeks_a_stamp = text[first.start() :], False
        if len(text) > LONGEST_LINE and text.find(b"\n", 0, LONGEST_LINE + 1) < 0:
            stamp = text[: text.find(b" ") + 1]
            text = b"%b\n%b%b" % (text[:LONGEST_LINE], stamp, text[LONGEST_LINE:])
        end = text.rfind(b"\n") + 1
        self._rest = text[end:]
        return _in_utc(text[:end])

    def unfinished_line(self) -> bytes:
        return _in_utc(self._rest and self._rest.removesuffix(b"\n") + b"\n")


def _in_utc(lines: bytes) -> bytes:
    if not lines:
        return lines
    last = lines.rfind(b"\n", 0, -1) + 1
    if not (found := STAMP.match(lines, last)):  # a kubelet reports failures in the stream itself
        raise ClusterError(f"The node says: {lines[last:][:300].decode(errors='replace').strip()}")
    is_utc = found[3] == b"Z" == lines[STAMP_BYTES - 1 : STAMP_BYTES]  # summer time may end between
    return lines if is_utc else STAMP.sub(_stamp_in_utc, lines)


def _stamp_in_utc(stamp: re.Match[bytes]) -> bytes:
    moment = datetime.fromisoformat((stamp[1] + stamp[3]).decode()).astimezone(UTC)
    return f"{moment:%Y-%m-%dT%H:%M:%S}".encode() + stamp[2] + b"Z "


class LogGateway:
    def __init__(self, session: aiohttp.ClientSession) -> None:
        self._session = session

    async def runs(self, namespace: str, pod_name: str, pod_uid: str) -> dict[Run, Place]:
        """Of this very pod, as it is now. None at all if it is gone, or another has its name."""
        path = PODS.path(namespace, pod_name)
        try:
            async with streams.get(self._session, path, {}, patience=READ_SECONDS) as response:
                pod = msgspec.json.decode(await response.read(), type=PodObject)
        except NotFound:
            return {}
        has_ended = pod.status.phase in Pod.FINAL_PHASES  # whatever its containers last reported
        return {
            Run(namespace, pod_name, pod_uid, container.name, number): Place(
                place.previous, place.has_ended or has_ended
            )
            for container in pod.facts().containers
            for number, place in kept_runs(container).items()
            if pod.metadata.uid == pod_uid
        }

    async def locate(self, run: Run) -> Place | None:
        return (await self.runs(run.namespace, run.pod_name, run.pod_uid)).get(run)

    @asynccontextmanager
    async def open(
        self, run: Run, place: Place, *, since: datetime | None, follow: bool
    ) -> AsyncIterator[AsyncIterator[bytes]]:
        """Yields the log with timestamps, in pieces that may end anywhere."""
        query = {"container": run.container, "timestamps": "true"}
        query |= {"previous": "true"} if place.previous else {}
        query |= {"follow": "true"} if follow else {}
        query |= {"sinceTime": f"{since:%Y-%m-%dT%H:%M:%SZ}"} if since else {}
        path = PODS.path(run.namespace, run.pod_name, "log")
        patience = QUIET_SECONDS if follow else READ_SECONDS
        async with streams.get(self._session, path, query, patience=patience) as response:
            # Logs are asked for by name, so after a restart this would be another run's.
            now = await self.locate(run)
            if now is None or now.previous != place.previous:
                raise ClusterError("The container changed while its log was being opened.")
            yield response.content.iter_chunked(CHUNK_BYTES)


@asynccontextmanager
async def log_gateway() -> AsyncIterator[LogGateway]:
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        read_bufsize=CHUNK_BYTES,
        skip_auto_headers=["Accept-Encoding"],
    ) as session:
        yield LogGateway(session)
