"""Keeps what is derived about a job in step with its object, its pods and what people did."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.dispatch import receiver
from django.utils import timezone

from cluster.models import Pod
from cluster.signals import events_changed, pods_changed
from core import live
from core.db import upsert
from jobs import secrecy
from jobs.admission.models import Workload
from jobs.diagnosis import glance
from jobs.models import Job, Transition
from jobs.signals import transitioned
from jobs.status import Status
from jobs.verdict import judge
from nodes.signals import attachments_changed
from nodes.units import asks_indirectly, gpus_by_pod
from teams.access import topics_for

MOST_GPUS = 2**31 - 1  # that a column holds; Kubernetes accepts a request for any number


@contextmanager
def editing(job_id: UUID) -> Iterator[Job]:
    """Yields the locked row, then saves it with all that follows from the changes."""
    with transaction.atomic():
        job = Job.objects.select_for_update().get(pk=job_id)
        yield job
        save([job])


def save(jobs: Collection[Job]) -> None:
    """Derives, stores and announces jobs. Call it in a transaction, with new or locked rows."""
    if not jobs:
        return
    pods_by_job: defaultdict[UUID | None, list[Pod]] = defaultdict(list)
    for pod in Pod.objects.filter(job_id__in=[job.pk for job in jobs]):
        pods_by_job[pod.job_id].append(pod)
    gpus = gpus_by_pod([pod for pods in pods_by_job.values() for pod in pods if pod.is_active])
    workloads = _workloads(jobs)
    warnings = glance.warnings_about(jobs, pods_by_job)
    transitions = []
    for job in jobs:
        previous, workload = job.status, workloads.get(job.pk)
        pods = job.in_rank_order(pods_by_job[job.pk])
        status, remark = judge(job, pods, workload)
        _derive(job, pods, status)
        _count_gpus(job, pods, gpus)
        glance.follow(job, glance.glance(job, pods, warnings, workload), remark)
        if job.status != previous:
            at = job.finished_at or timezone.now()
            transitions.append(Transition(job=job, status=job.status, reason=job.reason, at=at))
    glance.ask_for_closer_looks(jobs)
    upsert(Job, list(jobs))
    if transitions:
        transitioned.send(Job, transitions=Transition.objects.bulk_create(transitions))
    announce(jobs)


def announce(jobs: Collection[Job]) -> None:
    lists = [topic for job in jobs for topic in topics_for("jobs", job.namespace)]
    live.publish([*lists, *(Job.topic_of(job.pk) for job in jobs)])


def _derive(job: Job, pods: list[Pod], status: Status) -> None:
    job.status = status
    job.service = job.report.serving.name if job.report.serving else job.service
    job.chief_name = pods[0].name if pods else ""
    job.started_at = job.started_at or min(_container_starts(pods), default=None)
    if not job.started_at and not pods and status in (Status.SUCCEEDED, Status.FAILED):
        job.started_at = job.report.started_at  # its pods were gone before we saw them
    _time_pauses(job, pods)
    if status == Status.STOPPED:
        job.finished_at = job.finished_at or job.stopped_at or job.removed_at
    elif status.is_final:
        job.finished_at = job.report.finished_at or job.finished_at or timezone.now()
    else:
        job.finished_at = None


def _count_gpus(job: Job, pods: list[Pod], gpus: dict[str, int]) -> None:
    requested = job.report.requested_gpus
    if any(map(asks_indirectly, pods)):  # its object does not say, so it is the most we have seen
        wanted = sum(gpus[pod.uid] for pod in pods if pod.is_active and not pod.facts.terminating)
        requested = max(requested, wanted, job.requested_gpus)
    job.requested_gpus = min(requested, MOST_GPUS)
    job.allocated_gpus = min(sum(gpus[pod.uid] for pod in pods if pod.holds_requests), MOST_GPUS)


def _time_pauses(job: Job, pods: list[Pod]) -> None:
    if job.status in (Status.SUSPENDED, Status.QUEUING):
        job.paused_at = job.paused_at or (job.started_at and timezone.now())
    elif since := job.paused_at:
        starts = (start for start in _container_starts(pods) if start > since)
        if back := min(starts, default=timezone.now() if job.status == Status.RUNNING else None):
            job.paused_at = None
            job.paused_seconds += int((back - since).total_seconds())


def _container_starts(pods: list[Pod]) -> Iterator[datetime]:
    for pod in pods:
        for container in pod.facts.containers:
            spell = container.last_state.terminated or container.state.terminated
            spell = spell or container.state.running
            # A container that could not be started reports the year 1970.
            if spell and spell.started_at and spell.started_at.timestamp() > 0:
                yield spell.started_at


def _workloads(jobs: Iterable[Job]) -> dict[UUID, Workload]:
    ids = {(j.uid, j.namespace): j.pk for j in jobs if j.report.status == Status.SUSPENDED}
    found = Workload.objects.filter(owner_uid__in=[uid for uid, _ in ids])
    return {ids[key]: each for each in found if (key := (each.owner_uid, each.namespace)) in ids}


def refresh(job_ids: Collection[UUID]) -> None:
    save(list(Job.objects.locked().filter(pk__in=job_ids)))


@receiver(pods_changed)
def _follow_pods(pods: list[Pod], **_: Any) -> None:
    refresh({pod.job_id for pod in pods if pod.job_id})


@receiver(attachments_changed)
def _follow_claims(node_names: set[str], **_: Any) -> None:
    pods = Pod.objects.active().filter(node_name__in=node_names)
    refresh({pod.job_id for pod in pods if pod.job_id and pod.facts.has_claims})


@receiver(events_changed)
def _follow_events(job_ids: set[UUID], **_: Any) -> None:
    secrecy.mask_events(job_ids)
    # Only a job with waiting pods takes its reason from events; the others just list them.
    starting = Pod.objects.active().filter(job_id__in=job_ids, phase="Pending").values("job_id")
    waiting = Job.objects.filter(Q(status=Status.PENDING) | Q(pk__in=starting), pk__in=job_ids)
    refresh(list(waiting.values_list("pk", flat=True)))
    live.publish(map(Job.topic_of, job_ids))
