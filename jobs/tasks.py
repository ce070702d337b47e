import logging
from datetime import timedelta

from celery import shared_task
from django.db import transaction
from django.utils import timezone

from cluster.errors import ClusterError, Unreachable
from cluster.models import Owner
from core.errors import Refusal
from jobs import launch, progress
from jobs.models import Intent, Job
from jobs.status import Report, Status

ABANDONED_AFTER = timedelta(seconds=90)  # longer than a submission can wait for the cluster

logger = logging.getLogger(__name__)


@shared_task(throws=(Unreachable,))
def finish_submissions() -> None:
    """Completes or clears away what a process began in the cluster and could not finish."""
    unfinished = Job.objects.exclude(intent=Intent.NONE)
    for job in unfinished.filter(created_at__lt=timezone.now() - ABANDONED_AFTER):
        try:
            (_create if job.intent == Intent.CREATE else _discard)(job)
        except Unreachable:
            raise
        except ClusterError as error:
            logger.warning("Could not finish with %s/%s: %s", job.namespace, job.name, error)


def _create(job: Job) -> None:
    try:
        launch.create_objects(job)
    except Unreachable:
        raise
    except Refusal as refusal:
        # Nobody is waiting for the answer any more, so the job itself has to give it.
        launch.remove_objects(job)
        with progress.editing(job.pk) as current:
            current.intent = Intent.NONE
            current.report = Report(Status.FAILED, f"It could not be created. {refusal}")
            current.removed_at = timezone.now()


def _discard(job: Job) -> None:
    launch.remove_objects(job)
    if job.pods.present().exists() or (job.uid and not job.removed_at):
        return  # or the watcher would take the object's last events for a new job
    with transaction.atomic():
        job.pods.delete()
        Owner.objects.filter(job_id=job.pk).delete()
        job.delete()
