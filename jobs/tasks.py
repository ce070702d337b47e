import logging
from collections.abc import Iterable
from datetime import timedelta

from celery import shared_task
from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone
from msgspec.structs import replace

from cluster.errors import ClusterError, Unreachable
from cluster.models import Owner, Source
from cluster.namespaces import namespace_names
from cluster.resources import PODS
from core import background
from core.errors import Refusal
from jobs import launch, policy, progress
from jobs.admission import admit, changes
from jobs.admission.ledger import ABANDONED_AFTER
from jobs.admission.models import Reservation
from jobs.diagnosis import examining
from jobs.history import recording
from jobs.logs import retention, turns
from jobs.logs.keeper import keeper
from jobs.models import Intent, Job
from jobs.notifications import delivery, news
from jobs.presets.accelerators import unequipped
from jobs.schedules import running
from jobs.schedules.models import Schedule
from jobs.status import Status
from jobs.usage import counting
from jobs.waste import policy as idle_policy
from teams.models import TeamQuota
from teams.quotas import objects
from teams.quotas.actions import quota_of

logger = logging.getLogger(__name__)


@shared_task(throws=(Unreachable,))
@background.alone
def finish_submissions() -> None:
    """Completes or clears away what a process began in the cluster and could not finish."""
    unfinished = Job.objects.exclude(intent=Intent.NONE)
    _finish(unfinished.filter(intent_at__lt=timezone.now() - _helped_after()))


@shared_task(throws=(ClusterError,))
@background.alone
def find_vanished() -> None:
    """The watcher never hears of an object that came and went while it was not looking."""
    unseen = Job.objects.filter(
        ~Exists(Owner.objects.filter(uid=OuterRef("uid"))),
        status=Status.PENDING,
        intent=Intent.NONE,
        intent_at__lt=timezone.now() - _helped_after(),
    )
    for job in unseen:
        if Source.objects.is_current(job.resource) and not launch.is_in_cluster(job):
            with progress.editing(job.pk) as current:
                current.removed_at = timezone.now()


@shared_task(throws=(Unreachable,))
def advance_line(namespace: str) -> None:
    # While the mirror is behind, we cannot tell what is free.
    if not settings.READ_ONLY and Source.objects.is_current(PODS.name):
        _finish(admit.advance(namespace))


@shared_task
def advance_lines() -> None:
    """For lost messages, and for changes that send none, such as a member's return."""
    changes.wake(Reservation.objects.all())


@shared_task(throws=(Unreachable,))
@background.alone
def repair_quotas() -> None:
    """Puts back what was changed in our ResourceQuotas and LimitRanges behind our back."""
    if settings.READ_ONLY:
        return
    teams = TeamQuota.objects.filter(team__namespace__in=namespace_names())
    for namespace in teams.values_list("team__namespace", flat=True):
        try:
            if objects.has_drifted(namespace, quota := quota_of(namespace)):
                objects.write(namespace, quota)
        except Unreachable:
            raise
        except Refusal as refusal:
            logger.warning("Could not write the quota of %s: %s", namespace, refusal)


@shared_task
def start_schedules() -> None:
    # While the cluster is away, runs stay due, so that one will stand for all of them.
    if settings.READ_ONLY or any(pods.is_stale for pods in Source.objects.filter(name=PODS.name)):
        return
    background.soon("jobs.tasks.resume_runs")
    for schedule_id in running.due():
        background.soon("jobs.tasks.run_schedule", str(schedule_id))


@shared_task
@background.alone
def resume_runs() -> None:
    running.resume_interrupted()


@shared_task
def run_schedule(schedule_id: str) -> None:
    for schedule in Schedule.objects.filter(pk=schedule_id):
        running.run_if_due(schedule)


@shared_task
@background.alone
def count_usage() -> None:
    counting.count()


@shared_task
def save_urgent_logs() -> None:
    keeper().take_urgent_turns()


@shared_task
def save_due_logs() -> None:
    if Source.objects.is_current(PODS.name):
        keeper().take_urgent_turns()
        turns.enrol()
        keeper().take_routine_turns()


@shared_task
@background.alone
def expire() -> None:
    news.forget_old()
    retention.expire()


@shared_task
@background.alone
def diagnose_waits() -> None:
    examining.examine_waits()


@shared_task
@background.alone
def diagnose_failures() -> None:
    examining.examine_failures()


@shared_task
@background.alone
def write_gpu_history() -> None:
    recording.write_due()


@shared_task
@background.alone
def enforce_idle_policies() -> None:
    idle_policy.enforce()


@shared_task
def notify() -> None:
    news.spread()
    delivery.send_due()


def _helped_after() -> timedelta:
    """Whoever began may still be at it. That is harmless, since each step can be repeated."""
    return timedelta(seconds=max(settings.CLUSTER_POLL_SECONDS, 5))


def _finish(jobs: Iterable[Job]) -> None:
    for job_id in [job.pk for job in jobs]:
        # Another process may have finished it, and its owner stopped it, while we did the others.
        if not (job := Job.objects.exclude(intent=Intent.NONE).filter(pk=job_id).first()):
            continue
        try:
            (_create if job.intent == Intent.CREATE else _discard)(job)
        except ClusterError as error:
            # A broken webhook looks the same as an outage, but holds up only its own jobs.
            if isinstance(error, Unreachable) and not Source.objects.is_current(PODS.name):
                raise
            logger.warning("Could not finish with %s/%s: %s", job.namespace, job.name, error)


def _create(job: Job) -> None:
    if job.removed_at or job.stopped_at:  # it was given up half-made, so it must not come back
        launch.remove_objects(job)
        with progress.editing(job.pk) as current:
            current.intent = Intent.NONE
        return
    try:
        if job.owner and not (job.uid or job.report.queue):  # grants may have gone while it waited
            policy.enforce(unequipped(launch.planned_for(job)), job.owner, job.namespace)
        launch.create_objects(job)
    except Unreachable:
        raise
    except Refusal as refusal:
        # Nobody is waiting for the answer any more, so the job itself has to give it.
        if not Job.objects.filter(pk=job.pk, intent=Intent.CREATE).exists():
            return  # whoever began it has finished, one way or the other
        launch.remove_objects(job)
        with progress.editing(job.pk) as current:
            if current.intent == Intent.DISCARD:
                return
            current.intent = Intent.NONE
            current.report = replace(
                current.report, status=Status.FAILED, reason=f"It could not be created. {refusal}"
            )
            current.removed_at = timezone.now()


def _discard(job: Job) -> None:
    launch.remove_objects(job)
    if job.pods.present().exists() or (job.uid and not job.removed_at):
        return  # or the watcher would take the object's last events for a new job
    if job.intent_at and job.intent_at > timezone.now() - ABANDONED_AFTER:
        return  # an API server that was stalled may yet carry out the request that we gave up on
    with transaction.atomic():
        job.pods.delete()
        Owner.objects.filter(job_id=job.pk).delete()
        job.delete()
