"""What people do to a schedule. The pages and the API both call these."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.utils import timezone

from cluster.gateway import kubernetes
from core.errors import Clash, NotAllowed, Refusal
from jobs import drafts, kinds, launch, submit
from jobs.kinds.base import Family
from jobs.kinds.spec import JobSpec
from jobs.schedules import running
from jobs.schedules.models import Run, Schedule
from jobs.schedules.timing import Timing
from teams import audit
from teams.access import Scope
from teams.models import User

MOST_PER_NAMESPACE = 500


def visible_to(scope: Scope) -> QuerySet[Schedule]:
    return Schedule.objects.filter(scope.job_filter()).select_related("owner")


def check(user: User, spec: JobSpec, timing: Timing) -> submit.Plan:
    """What the first run would create. It calls nothing and changes nothing."""
    if kinds.BY_TYPE[spec.type].family == Family.SERVING:
        raise Refusal("A service runs until it is stopped, so it takes no schedule.")
    first = drafts.restore({**spec.chosen(), "name": running.job_name(spec.name, 1)})
    planned = submit.plan(first, user)
    if next(timing.runs_after(timezone.now()), None) is None:
        raise Refusal("No run would come before the deadline.", field="deadline")
    return planned


def create(user: User, spec: JobSpec, timing: Timing) -> Schedule:
    with audit.recording(user, "schedule.create", spec.name, namespace=spec.namespace) as details:
        _rehearse(user, spec, timing)
        if Schedule.objects.filter(namespace=spec.namespace).count() >= MOST_PER_NAMESPACE:
            raise Clash(f"{spec.namespace} has {MOST_PER_NAMESPACE} schedules. Delete one first.")
        schedule = Schedule(namespace=spec.namespace, owner=user)
        with _unique_name(spec):
            _store(schedule, spec, timing)
        details.append(f"{timing.schedule} {timing.time_zone}, id: {schedule.pk}")
    return schedule


def check_owner(schedule: Schedule, user: User) -> None:
    if user.pk != schedule.owner_id:
        raise NotAllowed(f"Only {schedule.owner.username} may edit this, since it runs as them.")


def update(schedule: Schedule, user: User, spec: JobSpec, timing: Timing) -> Schedule:
    with _controlling(schedule, user, "schedule.update"):
        check_owner(schedule, user)
        if spec.namespace != schedule.namespace:
            raise Refusal("A schedule stays in its namespace.", field="namespace")
        _rehearse(user, spec, timing)
        with _unique_name(spec):
            return _store(_locked(schedule), spec, timing)


def set_suspended(schedule: Schedule, user: User, suspend: bool) -> Schedule:
    action = "schedule.suspend" if suspend else "schedule.resume"
    with _controlling(schedule, user, action), transaction.atomic():
        current = _locked(schedule)
        if current.timing.suspend != suspend:
            current.set_timing(current.timing.model_copy(update={"suspend": suspend}))
            current.save()
            current.announce()
    return current


def run_now(schedule: Schedule, user: User) -> Run:
    with _controlling(schedule, user, "schedule.run"):
        return running.run_now(schedule, user.username)


def delete(schedule: Schedule, user: User) -> None:
    """Its jobs stay."""
    with _controlling(schedule, user, "schedule.delete"):
        schedule.delete()
        schedule.announce()


@contextmanager
def controlling(
    user: User, action: str, name: str, namespace: str, owner_id: int | None
) -> Iterator[None]:
    with audit.recording(user, action, name, namespace=namespace):
        if not user.access.may_control(namespace, owner_id):
            raise NotAllowed("Only the schedule's owner or a team admin may do that.")
        kubernetes().check_writable()
        yield


def _controlling(schedule: Schedule, user: User, action: str) -> AbstractContextManager[None]:
    return controlling(user, action, schedule.name, schedule.namespace, schedule.owner_id)


def _rehearse(user: User, spec: JobSpec, timing: Timing) -> None:
    """What Kubernetes would refuse is better heard now than at night."""
    draft = check(user, spec, timing).draft
    draft.check_installed()
    launch.rehearse(draft.manifests)


def _locked(schedule: Schedule) -> Schedule:
    return get_object_or_404(Schedule.objects.select_for_update(), pk=schedule.pk)


@contextmanager
def _unique_name(spec: JobSpec) -> Iterator[None]:
    try:
        with transaction.atomic():
            yield
    except IntegrityError:
        taken = f"{spec.namespace} already has a schedule named “{spec.name}”."
        raise Clash(taken, field="name") from None


def _store(schedule: Schedule, spec: JobSpec, timing: Timing) -> Schedule:
    schedule.name, schedule.spec = spec.name, spec.chosen()
    schedule.set_timing(timing)
    schedule.save()
    schedule.announce()
    return schedule
