"""Decides whose logs are saved when. The queue is in the database, so a restart loses no turn."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef
from django.dispatch import receiver
from django.utils import timezone

from cluster.logs import kept_runs
from cluster.models import Pod, Source
from cluster.resources import PODS
from cluster.signals import pods_changed
from core import background
from core.db import upsert
from jobs.logs.models import LogTurn, Urgency

OPT_OUT = "gpudeck.io/save-logs"
LEASE = timedelta(minutes=2)  # after which a turn that was taken but not finished is due again
LONGEST_WAIT = timedelta(minutes=10)
BYTES_PER_TURN = 2**21  # well within the 10 MiB that a kubelet keeps
MOST_ENROLLED = 5000


def is_wanted(pod: Pod) -> bool:
    return pod.facts.annotations.get(OPT_OUT, "").strip().lower() != "false"


def enrol() -> None:
    """Gives a routine turn to pods that have started, or were found by a listing."""
    started = Pod.objects.present().exclude(job_id=None).exclude(phase="Pending")
    new = started.filter(~Exists(LogTurn.objects.filter(pk=OuterRef("pk"))))
    if uids := list(new.values_list("pk", flat=True)[:MOST_ENROLLED]):
        upsert(LogTurn, [LogTurn(pod_uid=uid, due_at=timezone.now()) for uid in uids], fields=[])


def take(most: int, urgencies: Iterable[Urgency]) -> list[LogTurn]:
    """The turns that are due, the most urgent first. No other worker gets the same."""
    now = timezone.now()
    due = LogTurn.objects.filter(urgency__in=urgencies, due_at__lte=now)
    if most <= 0 or not due.exists():
        return []
    with transaction.atomic():
        turns = list(due.select_for_update(skip_locked=True).order_by("-urgency", "due_at")[:most])
        for turn in turns:
            turn.due_at = now + LEASE
        upsert(LogTurn, turns, ["due_at"])
    return turns


def renew(turn: LogTurn) -> bool:
    """Extends the lease, unless something has happened to the pod since the turn was taken."""
    unchanged = LogTurn.objects.filter(pk=turn.pk, due_at=turn.due_at)
    turn.due_at = timezone.now() + LEASE
    return bool(unchanged.update(due_at=turn.due_at, urgency=Urgency.ROUTINE))


def finish(turn: LogTurn, next_at: datetime | None) -> None:
    """Whatever has happened to the pod since the turn was taken keeps its own turn."""
    unchanged = LogTurn.objects.filter(pk=turn.pk, due_at=turn.due_at)
    unchanged.update(due_at=next_at, urgency=Urgency.ROUTINE, saved_at=timezone.now())


def next_after(turn: LogTurn, pod: Pod, printed: int) -> datetime:
    """Young pods and talkative ones come round sooner."""
    now = timezone.now()
    wait = min((now - (pod.facts.started_at or pod.facts.created_at)) / 4, LONGEST_WAIT)
    if printed:
        since = now - (turn.saved_at or pod.facts.created_at)
        wait = timedelta(
            seconds=min(wait.total_seconds(), since.total_seconds() * BYTES_PER_TURN / printed)
        )
    return now + max(wait, timedelta(seconds=settings.CLUSTER_POLL_SECONDS))


def _endings(pod: Pod) -> int:
    """Grows whenever a run ends, the pod does, or its deletion begins."""
    runs = sum(
        max((number + place.has_ended for number, place in kept_runs(each).items()), default=0)
        for each in pod.facts.containers
    )
    return runs + pod.facts.terminating + (pod.phase in Pod.FINAL_PHASES)


@receiver(pods_changed)
def _follow_pods(pods: list[Pod], **_: Any) -> None:
    if gone := [pod.uid for pod in pods if pod.deleted_at and pod.job_id]:
        LogTurn.objects.filter(pk__in=gone).delete()
    bound = (pod for pod in pods if pod.job_id and pod.node_name and not pod.deleted_at)
    endings = {pod: count for pod in bound if (count := _endings(pod))}
    # What a listing finds is old news, and waits for a routine turn.
    if not endings or Source.objects.filter(name=PODS.name, state=Source.State.LISTING).exists():
        return
    turns = LogTurn.objects.filter(pk__in=[pod.uid for pod in endings])
    known = dict(turns.values_list("pk", "endings"))
    changed = [pod for pod, count in endings.items() if count != known.get(pod.uid)]
    failing = {pod.job_id for pod in changed if pod.phase == "Failed" and not pod.facts.terminating}
    siblings = Pod.objects.active().filter(job_id__in=failing, phase="Running")
    now = timezone.now()
    rows = [
        LogTurn(pod.uid, now, Urgency.ENDANGERED) for pod in siblings if not pod.facts.terminating
    ]
    upsert(LogTurn, rows, ["due_at", "urgency"])
    rows = [
        LogTurn(
            pod.uid, now, Urgency.LEAVING if pod.facts.terminating else Urgency.ENDED, endings[pod]
        )
        for pod in changed
    ]
    upsert(LogTurn, rows, ["due_at", "urgency", "endings"])
    if changed:
        background.soon("jobs.tasks.save_urgent_logs")
