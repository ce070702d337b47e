"""What people do to a job. The page and the API both call these; repeating one is harmless."""

from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from django.shortcuts import get_object_or_404
from django.utils import timezone

from cluster.errors import ClusterError
from cluster.gateway import kubernetes
from core.errors import Clash, NotAllowed
from jobs import launch, progress
from jobs.admission.ledger import ABANDONED_AFTER
from jobs.logs.archive import save_logs, save_shutdown
from jobs.models import Intent, Job
from jobs.secrecy import without_secrets
from jobs.signals import about_to_remove
from teams import audit
from teams.models import User


def get_job(user: User, job_id: UUID | str) -> Job:
    """To outsiders, a job does not exist."""
    return get_object_or_404(Job.objects.visible_to(user.access.scope), pk=job_id)


def stop(job: Job, user: User) -> Job:
    """Saves the logs and removes the job from the cluster. It stays in the list."""
    with controlling(job, user, "job.stop"):
        return job if job.is_finished and not job.removed_at else take_down(job, user.username)


def delete(job: Job, user: User) -> None:
    """As `stop`, also for a finished job, and lists leave it out. Its page and logs stay."""
    with controlling(job, user, "job.delete"):
        take_down(job, user.username)
        with progress.editing(job.pk) as current:
            current.deleted_at = current.deleted_at or timezone.now()


def check_control(job: Job, user: User) -> None:
    if not user.access.may_control(job.namespace, job.owner_id):
        raise NotAllowed("Only the job's owner or a team admin may do that.")
    kubernetes().check_writable()


@contextmanager
def controlling(job: Job, user: User, action: str) -> Iterator[list[str]]:
    """Checks the user's right, and audits the block. Append details to the list it yields."""
    about = {"namespace": job.namespace, "detail": f"id: {job.pk}"}
    with audit.recording(user, action, job.name, **about) as details:
        check_control(job, user)
        try:
            yield details
        except ClusterError as error:  # a team admin may change a job without seeing its secrets
            error.args = (without_secrets(str(error), job.pk),)
            raise


def take_down(job: Job, by: str) -> Job:
    """The caller has checked the right to, and audits it."""
    if job.stopped_at:
        return job
    if job.removed_at:
        about_to_remove.send(Job, job=job)
        launch.remove_objects(job)  # an earlier attempt may have left some
        return job
    with progress.editing(job.pk) as job:  # locked, since its turn may come at this very moment
        is_stuck = job.intent_at and job.intent_at < timezone.now() - ABANDONED_AFTER
        if job.intent == Intent.CREATE and not is_stuck:
            raise Clash("This job is still being created. Try again in a moment.")
        if job.uid is None:
            job.stopped_by, job.stopped_at = by, timezone.now()
            return job
    runs = save_logs(job)  # first, since a failure is to leave all as it was
    about_to_remove.send(Job, job=job)
    save_shutdown(job, runs)
    # The watcher may see the object go before we are back, and should then know why.
    row = Job.objects.filter(pk=job.pk)
    row.update(stopped_by=by)
    try:
        launch.remove_objects(job)
    except launch.PartlyRemoved:
        raise
    except ClusterError:
        row.filter(removed_at=None).update(stopped_by="")
        raise
    with progress.editing(job.pk) as current:
        current.stopped_at = timezone.now()
    return current
