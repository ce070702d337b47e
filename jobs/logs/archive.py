"""Copies logs to storage. Each call adds only what is new, so it can be repeated at any time."""

import asyncio
import gzip
import logging
import tempfile
import threading
import uuid
from collections.abc import AsyncIterator, Awaitable, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from http import HTTPStatus
from typing import IO

from channels.db import database_sync_to_async
from django.core.files import File
from django.db import IntegrityError

from cluster.errors import ClusterError
from cluster.logs import RUNNING, LogGateway, Place, Run, log_gateway
from cluster.models import Pod
from core.errors import Refusal
from core.postgresql import give_back_connection
from jobs.logs import retention
from jobs.logs.reader import Reader, end_of, last_part
from jobs.models import Job, LogPart

PODS_AT_ONCE = 16
TRIES = 2
MOST_SHUTDOWNS = 64
SHUTDOWN_SECONDS = 600
OPENING_SECONDS = 3
CONFIRMING_SECONDS = 5

logger = logging.getLogger(__name__)


class NotSaved(Refusal):
    status = HTTPStatus.INSUFFICIENT_STORAGE


class Overtaken(Exception):
    """Another save added a part to the same log first."""


@dataclass
class Draft:
    reader: Reader
    is_last: bool
    bytes_before: int
    problem: str = ""


@dataclass
class Saved:
    going: list[Run] = field(default_factory=list)  # more of their logs can be had later
    printed: int = 0  # bytes
    largest: int = 0  # bytes so far, of the logs that are going
    has_failed: bool = False


def save_logs(job: Job) -> list[Run]:
    """Copies the logs of all the job's containers, and returns the runs that are still going.

    A log that its node does not hand over is recorded as such. If Kubernetes itself or the
    storage fails, this raises a `Refusal`.
    """
    pods = job.in_rank_order(job.pods.present())
    give_back_connection()
    return asyncio.run(_save_pods(job, pods))


def save_shutdown(job: Job, runs: list[Run]) -> None:
    """Call just before removing a job: what it prints from now on is saved in the background."""
    opened = {run: threading.Event() for run in runs[:MOST_SHUTDOWNS]}
    following = follow_all(job, opened, SHUTDOWN_SECONDS)
    threading.Thread(target=asyncio.run, args=[following], daemon=True).start()
    for event in opened.values():
        if not event.wait(OPENING_SECONDS):
            break


async def _save_pods(job: Job, pods: list[Pod]) -> list[Run]:
    waiting = iter(pods)
    going: list[Run] = []

    async def work(gateway: LogGateway) -> None:
        for pod in waiting:
            going.extend((await save_pod(gateway, job, pod)).going)

    async with log_gateway() as gateway:
        await _all_or_none(work(gateway) for _ in range(PODS_AT_ONCE))
    return going


async def _all_or_none(work: Iterable[Awaitable[None]]) -> None:
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


async def save_pod(gateway: LogGateway, job: Job, pod: Pod) -> Saved:
    saved = Saved()
    for run, place in (await gateway.runs(pod.namespace, pod.name, pod.uid)).items():
        async with next_part(job, run) as draft:
            if not draft.is_last and await _fetch(gateway, draft, place):
                saved.going.append(run)
                saved.largest = max(saved.largest, draft.bytes_before + draft.reader.bytes_read)
        saved.printed += draft.reader.bytes_read
        saved.has_failed |= bool(draft.problem)
    return saved


async def _fetch(gateway: LogGateway, draft: Draft, place: Place | None) -> bool:
    """Returns whether more of the log can be had later."""
    for _ in range(TRIES):
        if place is None:
            break
        try:
            await draft.reader.from_node(gateway, place)
        except ClusterError as error:
            draft.problem = str(error)
            # If this fails too, it is the cluster that is away and not the node.
            place = await gateway.locate(draft.reader.run)
        else:
            draft.problem, draft.is_last = "", place.has_ended
            return not place.has_ended
    return False


async def follow_all(job: Job, opened: dict[Run, threading.Event], seconds: float) -> None:
    """Saves what the runs print until they end, or for so long."""
    async with log_gateway() as gateway:
        await asyncio.gather(*(_follow(gateway, job, *each, seconds) for each in opened.items()))


async def _follow(
    gateway: LogGateway, job: Job, run: Run, opened: threading.Event, seconds: float
) -> None:
    try:
        async with next_part(job, run) as draft:
            with suppress(ClusterError, TimeoutError):  # the log will say that its end is missing
                async with asyncio.timeout(seconds):
                    await draft.reader.from_node(gateway, RUNNING, follow=True, on_open=opened.set)
                # A stream may also be closed under a container that lives on.
                async with asyncio.timeout(CONFIRMING_SECONDS):
                    while (place := await gateway.locate(run)) and not place.has_ended:  # noqa: ASYNC110
                        await asyncio.sleep(0.1)
                draft.reader.finish()
                draft.is_last = True
    except NotSaved as error:
        logger.warning("Lost the end of %s/%s: %r", run.namespace, run.pod_name, error)
    finally:
        opened.set()


@asynccontextmanager
async def next_part(job: Job, run: Run) -> AsyncIterator[Draft]:
    """Stores what the draft's reader has read by the end of the block."""
    last = await database_sync_to_async(last_part, thread_sensitive=False)(run)
    try:
        with tempfile.TemporaryFile() as file:
            with _packing(file) as packed:
                reader = Reader(run, end_of(last), packed.write)
                draft = Draft(reader, bool(last and last.is_last), last.bytes_so_far if last else 0)
                yield draft
            await database_sync_to_async(_append, thread_sensitive=False)(job, draft, last, file)
    except OSError as error:
        raise NotSaved(f"Its logs could not be saved: {error.strerror or error}.") from error


def _packing(file: IO[bytes]) -> gzip.GzipFile:
    return gzip.GzipFile(fileobj=file, mode="wb", compresslevel=3)


def _append(job: Job, draft: Draft, last: LogPart | None, file: IO[bytes]) -> None:
    found = (draft.reader.cursor, draft.is_last, draft.problem)
    if last and (last.is_last or found == (end_of(last), False, last.problem)):
        return
    try:
        retention.trim(_store(job, draft, last, file))
    except Overtaken:
        # What we read may be gone from the node by now, so it is cut to fit, not read again.
        newer = last_part(draft.reader.run)
        file.seek(0)
        with tempfile.TemporaryFile() as rest:
            with _packing(rest) as packed:
                reader = Reader(draft.reader.run, end_of(newer), packed.write)
                for chunk in reader.unread(file, end_of(last)):
                    reader.take(chunk)
            _append(job, replace(draft, reader=reader), newer, rest)


def _store(job: Job, draft: Draft, last: LogPart | None, file: IO[bytes]) -> LogPart:
    run, (stamp, ordinal) = draft.reader.run, draft.reader.cursor
    part = LogPart(
        job=job,
        run=run.key,
        number=last.number + 1 if last else 0,
        stamp=stamp.decode(),
        ordinal=ordinal,
        bytes_so_far=draft.reader.bytes_read + (last.bytes_so_far if last else 0),
        is_last=draft.is_last,
        problem=draft.problem,
    )
    name = f"logs/{job.pk}/{run.key}-{part.number}-{uuid.uuid4().hex[:8]}.log.gz"
    file.seek(0)
    try:
        part.file.save(name, File(file), save=False)
    except Exception as error:  # each storage backend has errors of its own
        with suppress(Exception):
            part.file.storage.delete(name)  # a full disk keeps what fitted
        raise OSError(getattr(error, "strerror", None) or error) from error
    try:
        part.save(force_insert=True)
    except IntegrityError as error:
        part.file.delete(save=False)
        if (newer := last_part(run)) and newer.number >= part.number:
            raise Overtaken from error
        raise
    return part
