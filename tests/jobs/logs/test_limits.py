"""How much saving logs asks of the cluster and the database, in counts."""

import asyncio
import threading
from datetime import timedelta
from types import SimpleNamespace
from uuid import uuid4

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from cluster.models import Pod, Source
from cluster.resources import PODS
from jobs.logs import archive, keeper, turns
from jobs.logs.models import LogTurn, Urgency
from jobs.models import Job
from tests.support.people import unique
from tests.support.waiting import eventually


@pytest.fixture
def queue(stack, monkeypatch):
    """Adds turns that are due tomorrow, which is now for this process alone."""
    prefix, tomorrow = unique(), timezone.now() + timedelta(days=1)
    own = LogTurn.objects.filter(pk__startswith=prefix)
    clock = SimpleNamespace(now=lambda: tomorrow)
    monkeypatch.setattr(LogTurn, "objects", own)
    for module in (turns, keeper):
        monkeypatch.setattr(module, "timezone", clock)

    def add(count, urgency=Urgency.ROUTINE):
        own.bulk_create(LogTurn(f"{prefix}{uuid4()}", tomorrow, urgency) for _ in range(count))

    yield SimpleNamespace(add=add, clock=clock, rows=own)
    own.delete()


@pytest.fixture
def pod(scripted):
    return Job.objects.get(pk=scripted.job["id"]).pods.get()


class Stalled(keeper.Keeper):
    """Its saves last until the test lets them end."""

    def __init__(self):
        super().__init__()
        self.begun, self.may_end = [], threading.Semaphore(0)

    async def _serve(self, turn, delay):
        self.begun.append((turn.urgency, delay))
        await asyncio.to_thread(self.may_end.acquire)

    def _call_again(self, _):
        pass

    def end(self, count):
        before = self.going()
        self.may_end.release(count)
        eventually(lambda: self.going() == before - count)

    def going(self):
        return sum(not each.done() for each in self._urgent + self._routine)


@pytest.fixture
def stalled():
    stalled = Stalled()
    yield stalled
    stalled.may_end.release(1000)


def test_32_urgent_saves_go_at_a_time_and_the_most_urgent_first(queue, stalled):
    queue.add(100, Urgency.ENDED)
    queue.add(30, Urgency.LEAVING)
    queue.add(100)

    stalled.take_urgent_turns()
    stalled.take_urgent_turns()
    assert stalled.going() == 32
    stalled.end(5)
    stalled.take_urgent_turns()

    assert stalled.going() == 32
    eventually(lambda: len(stalled.begun) == 37)
    assert stalled.begun == [(Urgency.LEAVING, 0)] * 30 + [(Urgency.ENDED, 0)] * 7


def test_routine_saves_are_spaced_and_leave_room_for_urgent_ones(queue, stalled, settings):
    settings.LOG_SAVES_PER_SECOND, settings.CLUSTER_POLL_SECONDS = 10, 10
    queue.add(1000)
    queue.add(1, Urgency.ENDED)

    stalled.take_routine_turns()
    stalled.take_routine_turns()
    stalled.take_urgent_turns()

    assert stalled.going() == 101
    eventually(lambda: len(stalled.begun) == 101)
    spaced = [position / 10 for position in range(100)]
    assert [delay for _, delay in stalled.begun] == pytest.approx([*spaced, 0])


def test_a_turn_is_taken_once_in_a_lease_and_many_cost_no_more_queries_than_one(queue):
    def take(most):
        with CaptureQueriesContext(connection) as queries:
            return len(turns.take(most, [Urgency.ROUTINE])), len(queries)

    queue.add(501)

    (one, for_one), (many, for_many) = take(1), take(1000)

    assert (one, many, for_many) == (1, 500, for_one)
    assert take(1000) == (0, 1)
    later = queue.clock.now() + turns.LEASE
    queue.clock.now = lambda: later
    assert take(1000)[0] == 501


def test_only_so_many_pods_are_followed_or_escorted(queue, pod, monkeypatch):
    followed, escorted = [], []

    async def follow_all(job, opened, seconds):
        followed.append(seconds)
        await asyncio.sleep(600)

    async def save_pod(*_):
        return archive.Saved(going=["run"], largest=keeper.ESCORT_FROM_BYTES)

    def escort(job, run):
        escorted.append(work := asyncio.create_task(asyncio.sleep(600)))
        return SimpleNamespace(work=work, dismiss=work.cancel)

    monkeypatch.setattr(archive, "follow_all", follow_all)
    monkeypatch.setattr(archive, "save_pod", save_pod)
    monkeypatch.setattr(keeper, "Escort", escort)
    monkeypatch.setattr(keeper, "_pod_and_job", lambda _: (pod, "job"))
    monkeypatch.setattr(keeper, "MOST_FOLLOWED", 3)
    monkeypatch.setattr(keeper, "MOST_ESCORTED", 4)
    queue.add(10, Urgency.LEAVING)
    queue.add(10, Urgency.ENDED)

    keeper.Keeper().take_urgent_turns()

    eventually(lambda: queue.rows.exclude(saved_at=None).count() == 20 - 4)
    assert (len(followed), len(escorted)) == (3, 4)


@pytest.mark.parametrize(
    ("age", "printed", "wait"),
    [(8, 0, 10), (400, 0, 100), (10**6, 0, 600), (10**6, 2**22, 300), (10**6, 2**30, 10)],
)
def test_young_pods_and_talkative_ones_come_round_sooner(queue, settings, age, printed, wait):
    settings.CLUSTER_POLL_SECONDS, now = 10, queue.clock.now()
    pod = SimpleNamespace(facts=SimpleNamespace(started_at=now - timedelta(seconds=age)))
    turn = LogTurn(saved_at=now - timedelta(minutes=10))

    assert turns.next_after(turn, pod, printed) == now + timedelta(seconds=wait)


@pytest.mark.parametrize(("state", "urgent"), [("listing", 0), ("current", 200)])
def test_ended_pods_are_urgent_once_unless_a_listing_found_them(pod, state, urgent):
    fields = {name: getattr(pod, name) for name in ("job_id", "node_name", "facts")}
    ended = [Pod(uid=f"ended-{number}", phase="Succeeded", **fields) for number in range(200)]
    rows = LogTurn.objects.filter(pk__startswith="ended-", urgency=Urgency.ENDED)

    with transaction.atomic(), CaptureQueriesContext(connection) as queries:
        Source.objects.filter(name=PODS.name).update(state=state)
        turns._follow_pods(ended)
        first = rows.update(urgency=Urgency.ROUTINE)
        turns._follow_pods(ended)
        again = rows.count()
        transaction.set_rollback(True)

    assert (first, again) == (urgent, 0)
    assert len(queries) < 20


def test_pods_are_enrolled_in_batches(pod, monkeypatch):
    monkeypatch.setattr(turns, "MOST_ENROLLED", 50)
    fields = {name: getattr(pod, name) for name in ("job_id", "phase", "facts")}

    with transaction.atomic():
        Pod.objects.bulk_create(Pod(uid=f"new-{number}", **fields) for number in range(120))
        before = LogTurn.objects.count()
        turns.enrol()
        added = LogTurn.objects.count() - before
        transaction.set_rollback(True)

    assert added == 50
