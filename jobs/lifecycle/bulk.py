"""One action on many jobs, named by id. A call works for a few seconds and returns the rest."""

import time
from collections.abc import Callable
from datetime import timedelta
from typing import Annotated, Literal, NamedTuple
from uuid import UUID

from django.db.models import Q
from django.utils import timezone
from pydantic import AfterValidator, Field

from core.errors import Clash, Refusal
from core.replies import Reply
from jobs import actions
from jobs.drafts import current_site
from jobs.kinds import values
from jobs.kinds.base import Site
from jobs.kinds.spec import Options
from jobs.lifecycle import suspension
from jobs.models import Job, JobQuerySet
from jobs.queries import JobFilter
from jobs.status import FINAL, Status
from teams.models import User

MOST_JOBS = 1000
SECONDS_PER_CALL = 3


class Action(NamedTuple):
    verb: str
    done: str
    effect: str
    check: Callable[[Job, Site], None]  # raises a `Refusal` for a job that it would not suit
    run: Callable[[Job, User], object]


def _unless(is_unsuited: Callable[[Job], object], why: str) -> Callable[[Job, Site], None]:
    def check(job: Job, site: Site) -> None:
        if is_unsuited(job):
            raise Clash(why)

    return check


def _check_suspend(job: Job, site: Site) -> None:
    if job.status == Status.SUSPENDED:
        raise Clash("It is suspended already.")
    suspension.check(job, site)


_REMOVED = "Their logs are saved, then they are removed from the cluster"
_DELETED = f"{_REMOVED} and from the job list. Their records stay under “Deleted”."
ACTIONS = {
    "suspend": Action(
        "Suspend",
        "Suspended",
        "Their logs are saved and their pods removed. When resumed, each command starts afresh.",
        _check_suspend,
        suspension.suspend,
    ),
    "resume": Action(
        "Resume",
        "Resumed",
        "Each gets new pods, if there is quota for it now.",
        lambda job, _: suspension.check_suspended(job),
        suspension.resume,
    ),
    "stop": Action(
        "Stop",
        "Stopped",
        f"{_REMOVED}. They cannot be resumed.",
        _unless(lambda job: job.is_finished, "It has finished."),
        actions.stop,
    ),
    "delete": Action(
        "Delete",
        "Deleted",
        _DELETED,
        _unless(lambda job: job.deleted_at, "It is deleted already."),
        actions.delete,
    ),
    "prune": Action(
        "Delete",
        "Deleted",
        _DELETED,
        _unless(lambda job: not job.is_finished, "It has not finished."),
        actions.delete,
    ),
}


class Batch(Options):
    action: Literal["suspend", "resume", "stop", "delete", "prune"] = Field(
        description="`prune` deletes only those that have finished."
    )
    ids: Annotated[
        list[UUID],
        Field(min_length=1, max_length=MOST_JOBS),
        AfterValidator(lambda ids: list(dict.fromkeys(ids))),
    ]


class Outcome(Reply):
    id: UUID
    name: str | None  # null if there is no such job
    ok: bool
    detail: str = ""


class BatchReply(Reply):
    results: list[Outcome]
    remaining: list[UUID]  # not tried yet: send them again


class PruneQuery(JobFilter):
    older_than: values.Seconds = Field(description="Since it finished, such as `30d` or `12h`.")

    def jobs_of(self, user: User) -> JobQuerySet:
        """The finished jobs that the user may control, the oldest first."""
        access = user.access
        own = Q(owner=user, namespace__in=[n for n in access.roles if access.may_submit_to(n)])
        controlled = Q() if access.is_site_admin else own | Q(namespace__in=access.led_namespaces)
        before = timezone.now() - timedelta(seconds=self.older_than)
        jobs = self.apply(access.scope).filter(controlled, status__in=FINAL, finished_at__lt=before)
        return jobs.order_by("finished_at", "id")


def obstacles(action: Action, jobs: list[Job], user: User) -> dict[UUID, str]:
    """Why the action would pass over some of these jobs. It calls nothing."""
    site, found = current_site(), {}
    for job in jobs:
        try:
            actions.check_control(job, user)
            action.check(job, site)
        except Refusal as refusal:
            found[job.pk] = str(refusal)
    return found


def run(batch: Batch, user: User) -> BatchReply:
    action, site, results = ACTIONS[batch.action], current_site(), []
    deadline = time.monotonic() + SECONDS_PER_CALL
    for job_id in batch.ids:
        results.append(_attempt(action, job_id, user, site))
        if time.monotonic() > deadline:
            break
    return BatchReply(results, batch.ids[len(results) :])


def _attempt(action: Action, job_id: UUID, user: User, site: Site) -> Outcome:
    job = Job.objects.visible_to(user.access.scope).filter(pk=job_id).first()
    if job is None:
        return Outcome(job_id, None, False, "There is no such job.")
    try:
        action.check(job, site)
        action.run(job, user)
    except Refusal as refusal:
        return Outcome(job_id, job.name, False, str(refusal))
    return Outcome(job_id, job.name, True)
