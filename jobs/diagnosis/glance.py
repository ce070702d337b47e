"""The diagnosis that the mirror's rows give at once. The watcher makes it at every change."""

from collections.abc import Collection, Mapping
from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.db.models import Q
from django.utils import timezone
from msgspec.structs import replace

from cluster.models import Event, Owner, Pod
from core import background
from jobs.admission.models import Workload
from jobs.diagnosis import failure, waiting
from jobs.diagnosis.answer import SUMMARY_LIMIT, Diagnosis, one_line
from jobs.diagnosis.rules import DEADLINE
from jobs.models import Job
from jobs.status import Status

PODS_BEHIND = "ended"  # a job's object may be mirrored a moment before its pods
PATIENCE = timedelta(seconds=2 * settings.CLUSTER_POLL_SECONDS)
DELAYS = {waiting.NO_PODS: PATIENCE, waiting.UNSEEN: PATIENCE, PODS_BEHIND: PATIENCE / 2}
PULLING = "Pulling"


def glance(
    job: Job, pods: list[Pod], warnings: Mapping[str, Event], workload: Workload | None = None
) -> Diagnosis:
    report = job.report
    is_kueues = report.queue or workload
    match job.status:
        case Status.STOPPED:
            by_whom = f"Stopped by {job.stopped_by}." if job.stopped_by else ""
            return Diagnosis("stopped", by_whom or "Deleted from the cluster before it finished.")
        case Status.QUEUING | Status.SUSPENDED if report.status == Status.SUSPENDED and is_kueues:
            return _by_kueue(report.queue, workload)
        case Status.QUEUING:
            advice = "The team's page shows its quota, who holds it, and the line."
            return Diagnosis("quota", report.reason, advice)
        case Status.FAILED:
            return _of_failure(job, pods)
        case Status.SUCCEEDED | Status.SUSPENDED:
            return Diagnosis(summary=report.reason)
    if suspects := failure.suspects_of(job, pods):
        basis = f"ailing/{suspects[0].pod.uid}/{job.allocated_gpus}"
        return replace(failure.describe(job, suspects[0]), basis=basis)
    active = [pod for pod in pods if pod.is_active]
    if hindrance := waiting.hindrance_of(active, warnings):
        is_queued = report.queue and hindrance.cause == "gated"  # as Kueue queues a service's pods
        return _by_kueue(report.queue, None) if is_queued else hindrance
    if job.status == Status.PENDING and not report.reason:
        return waiting.of_missing_pods(job, active, warnings.get(str(job.pk)))
    return Diagnosis("operator" if report.reason else "", report.reason)


def _by_kueue(queue: str, workload: Workload | None) -> Diagnosis:
    unspoken = f"Waiting for Kueue's verdict{queue and f' in the queue {queue}'}."
    return Diagnosis("kueue", (workload.verdict if workload else "") or unspoken)


def _of_failure(job: Job, pods: list[Pod]) -> Diagnosis:
    said = job.report.reason
    evidence, source = [one_line(said)] if said else [], "Its controller"
    if "longer than specified deadline" in said:  # what then became of its pods is no cause
        summary = f"It {DEADLINE.deed}."
        return Diagnosis(DEADLINE.cause, summary, DEADLINE.advice, evidence, source, basis="late")
    suspects = failure.suspects_of(job, pods)
    if suspects and not suspects[0].was_cleared_after(job.report.finished_at):
        # Deleting its pods later on changes neither which ended first, nor the verdict.
        first = min(suspects, key=lambda each: (each.ended_at, each.pod.name))
        return replace(failure.describe(job, suspects[0]), basis=f"failed/{first.pod.uid}")
    summary = said or "It failed, and neither its controller nor a pod says why."
    basis = PODS_BEHIND if any(pod.is_active for pod in pods) else ""
    return Diagnosis(PODS_BEHIND, summary, is_certain=bool(said), basis=basis)


def follow(job: Job, seen: Diagnosis, remark: str) -> None:
    """Takes a new glance, unless a closer look at the same situation is at hand."""
    known = job.diagnosis
    is_same = seen.basis and seen.basis == known.basis
    if not is_same:
        delay = DELAYS.get(seen.cause, timedelta())
        job.examine_at = timezone.now() + delay if seen.basis else None
        job.needs_logs = job.status == Status.FAILED or bool(seen.pod)
    if not is_same or known.is_provisional:
        known = replace(seen, is_provisional=bool(seen.basis))
    adopt(job, replace(known, remark=remark))


def adopt(job: Job, diagnosis: Diagnosis) -> None:
    job.diagnosis = replace(diagnosis, summary=one_line(diagnosis.summary, SUMMARY_LIMIT))
    job.reason = f"{diagnosis.remark} {job.diagnosis.summary}".strip()
    job.failed_on = diagnosis.node if job.status == Status.FAILED else ""


def ask_for_closer_looks(jobs: Collection[Job]) -> None:
    now = timezone.now()
    due = (j for j in jobs if j.diagnosis.is_provisional and j.examine_at and j.examine_at <= now)
    for needs_logs in {job.needs_logs for job in due}:
        background.soon(f"jobs.tasks.diagnose_{'failures' if needs_logs else 'waits'}")


def warnings_about(
    jobs: Collection[Job], pods: Mapping[UUID | None, list[Pod]]
) -> dict[str, Event]:
    """The latest about each pod by its UID, and about each job and its parts by the job's id."""
    unfinished = [job.pk for job in jobs if job.uid and not job.report.status.is_final]
    owners = Owner.objects.filter(job_id__in=unfinished)
    job_ids = {uid: str(job_id) for uid, job_id in owners.values_list("uid", "job_id")}
    placed = (pod for job_id in unfinished for pod in pods[job_id] if pod.holds_requests)
    subjects = [*job_ids, *(pod.uid for pod in placed if pod.phase == "Pending")]
    # A node pulls a pod's image only once it is set up, so what it warned of before is over.
    events = Event.objects.filter(Q(is_warning=True) | Q(reason=PULLING), subject_uid__in=subjects)
    in_order = events.order_by("last_seen_at", "-is_warning")
    latest = {job_ids.get(each.subject_uid, each.subject_uid): each for each in in_order}
    return {subject: event for subject, event in latest.items() if event.is_warning}
