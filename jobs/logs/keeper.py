"""Takes the turns that are due. The waiting is done on one event loop, not in Celery's threads."""

import asyncio
import logging
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cache, partial

from celery.signals import worker_shutdown
from channels.db import database_sync_to_async
from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from cluster.logs import Run, log_gateway
from cluster.models import Pod
from core import background
from core.errors import Refusal
from core.prepared import Prepared
from jobs.logs import archive, turns
from jobs.logs.escort import Escort
from jobs.logs.models import LogTurn, Urgency
from jobs.models import Intent, Job

URGENT_AT_ONCE = 32
MOST_FOLLOWED = 256
MOST_ESCORTED = 512
ESCORT_FROM_BYTES = 2 * turns.BYTES_PER_TURN
FOLLOW_SECONDS = {Urgency.ENDANGERED: 20, Urgency.LEAVING: archive.SHUTDOWN_SECONDS}

logger = logging.getLogger(__name__)
in_thread = partial(database_sync_to_async, thread_sensitive=False)
_is_ending = threading.Event()


class Keeper:
    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._taking = threading.Lock()
        self._urgent: list[Future[None]] = []
        self._routine: list[Future[None]] = []
        self._followed: set[asyncio.Task[None]] = set()
        self._escorts: dict[str, list[Escort]] = {}
        self._escorting: set[asyncio.Task[None]] = set()
        running = partial(self._loop.run_until_complete, self._loop.create_task(self._connect()))
        threading.Thread(target=running, name="logs", daemon=True).start()

    def take_urgent_turns(self) -> None:
        self._take(self._urgent, URGENT_AT_ONCE, set(Urgency) - {Urgency.ROUTINE}, spacing=0)

    def take_routine_turns(self) -> None:
        """As many as fit until the next call, evenly spaced."""
        rate = settings.LOG_SAVES_PER_SECOND
        most = max(int(rate * settings.CLUSTER_POLL_SECONDS), 1)
        self._take(self._routine, most, {Urgency.ROUTINE}, spacing=1 / rate)

    async def _connect(self) -> None:
        """For good: connecting anew for each pod would double the cost of asking for its log."""
        async with log_gateway() as self._gateway:
            await asyncio.Future()

    def _take(
        self, begun: list[Future[None]], most: int, urgencies: set[Urgency], spacing: float
    ) -> None:
        with self._taking:
            begun[:] = [each for each in begun if not each.done()]
            for position, turn in enumerate(turns.take(most - len(begun), urgencies)):
                work = self._serve(turn, delay=position * spacing)
                begun.append(asyncio.run_coroutine_threadsafe(work, self._loop))
                if turn.urgency:  # others may be waiting for its place
                    begun[-1].add_done_callback(self._call_again)

    def _call_again(self, _: object) -> None:
        self._loop.call_soon_threadsafe(
            self._loop.run_in_executor, None, background.send, "jobs.tasks.save_urgent_logs"
        )

    async def _serve(self, turn: LogTurn, delay: float) -> None:
        """After a failure the turn comes again when its lease is over."""
        await asyncio.sleep(delay)
        with _failures_logged(turn):
            await self._save(turn)

    async def _save(self, turn: LogTurn) -> None:
        next_at = None
        await _dismiss(self._escorts.get(turn.pk, []))  # what they hold comes first
        pod, job = await in_thread(_pod_and_job)(turn)
        if pod and job:
            if seconds := FOLLOW_SECONDS.get(Urgency(turn.urgency)):
                self._follow(job, pod, seconds)
            saved = await archive.save_pod(self._gateway, job, pod)
            has_room = len(self._escorting) < MOST_ESCORTED
            if saved.largest >= ESCORT_FROM_BYTES and has_room and not seconds:
                escorts = self._escorts[turn.pk] = [Escort(job, run) for run in saved.going]
                escorting = asyncio.create_task(self._hold(turn, escorts))
                self._escorting.add(escorting)
                escorting.add_done_callback(self._escorting.discard)
                return
            if pod.is_active or saved.has_failed:
                next_at = turns.next_after(turn, pod, saved.printed)
        elif pod and pod.is_active:  # it may opt in again
            next_at = turns.next_after(turn, pod, printed=0)
        await in_thread(turns.finish)(turn, next_at)

    async def _hold(self, turn: LogTurn, escorts: list[Escort]) -> None:
        """Keeps the turn while all of a pod's escorts work, so that no other save comes between."""
        with _failures_logged(turn):
            try:
                work, seconds = [each.work for each in escorts], turns.LEASE.total_seconds() / 2
                while not any(each.done() for each in work) and await in_thread(_renew)(turn):
                    await asyncio.wait(work, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
            finally:
                await _dismiss(escorts)
                if self._escorts.get(turn.pk) is escorts:
                    del self._escorts[turn.pk]
            await in_thread(turns.finish)(turn, timezone.now())
            await asyncio.gather(*work)

    def _follow(self, job: Job, pod: Pod, seconds: float) -> None:
        """Goes by the mirror, since the pod may be gone before another request is answered."""
        opened = {
            Run(pod.namespace, pod.name, pod.uid, each.name, each.restarts): threading.Event()
            for each in pod.facts.containers
            if each.state.running
        }
        if opened and len(self._followed) < MOST_FOLLOWED:
            following = asyncio.create_task(archive.follow_all(job, opened, seconds))
            self._followed.add(following)
            following.add_done_callback(self._followed.discard)


@contextmanager
def _failures_logged(turn: LogTurn) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        logger.warning("Could not save the logs of the pod %s: %s", turn.pod_uid, refusal)
    except Exception:
        if not _is_ending.is_set():
            logger.exception("Could not save the logs of the pod %s", turn.pod_uid)


@worker_shutdown.connect
def _expect_failures(**_: object) -> None:
    """A process that is ending starts no thread. The turns that it held come round again."""
    _is_ending.set()


async def _dismiss(escorts: list[Escort]) -> None:
    for each in escorts:
        each.dismiss()
    await asyncio.gather(*(each.work for each in escorts), return_exceptions=True)


def _renew(turn: LogTurn) -> bool:
    return all(_pod_and_job(turn)) and turns.renew(turn)


def _pod_and_job(turn: LogTurn) -> tuple[Pod | None, Job | None]:
    """The job is None where the pod's logs are not wanted."""
    if not (pods := _pod(turn.pk)):
        LogTurn.objects.filter(pk=turn.pk).delete()
        return None, None
    jobs = _job_of(turn.pk)
    return pods[0], jobs[0] if jobs and turns.is_wanted(pods[0]) else None


@Prepared
def _pod(uid: str) -> QuerySet[Pod]:
    return Pod.objects.present().filter(pk=uid)


@Prepared
def _job_of(pod_uid: str) -> QuerySet[Job]:
    job_id = Pod.objects.filter(pk=pod_uid).values("job_id")
    return Job.objects.exclude(intent=Intent.DISCARD).filter(pk__in=job_id)


@cache
def keeper() -> Keeper:
    return Keeper()
