"""Turns due times into jobs. A run gets its job in one transaction, so none happens twice."""

from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from uuid import UUID

import pydantic
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from cluster.errors import Unreachable
from core.errors import Clash, Refusal
from core.validation import problems_by_field
from jobs import actions, drafts, submit
from jobs.kinds.values import NAME_LIMIT
from jobs.models import Job, JobQuerySet
from jobs.schedules.models import Outcome, Run, Schedule
from jobs.status import FINAL

RESUMED_AFTER = timedelta(seconds=10)
GIVEN_UP_AFTER = timedelta(minutes=10)
ENTRIES_KEPT = 100  # besides those whose jobs are still listed


def due() -> list[UUID]:
    schedules = Schedule.objects.filter(next_run_at__lte=timezone.now())
    return list(schedules.order_by("next_run_at").values_list("pk", flat=True))


def run_if_due(schedule: Schedule) -> Run | None:
    """However many times were missed, this is one run."""
    due_at, now = schedule.next_run_at, timezone.now()
    if due_at is None or due_at > now:
        return None
    unchanged = Schedule.objects.filter(pk=schedule.pk, next_run_at=due_at)
    with transaction.atomic():
        if not unchanged.update(next_run_at=schedule.timing.next_run(now)):
            return None
        schedule.refresh_from_db()
        run = _open(schedule, *_lateness(schedule, due_at, now))
    return _carry_out(run)


def run_now(schedule: Schedule, username: str) -> Run:
    with transaction.atomic():
        locked = Schedule.objects.select_for_update().get(pk=schedule.pk)
        run = _open(locked, f"Started by {username}.", is_skipped=False)
    return _carry_out(run)


def resume_interrupted() -> None:
    """For runs that met an outage, or whose process died, before they had a job."""
    now = timezone.now()
    for run in Run.objects.filter(outcome=Outcome.STARTING, at__lt=now - RESUMED_AFTER):
        if run.at < now - GIVEN_UP_AFTER:
            _refuse(run, "An outage kept this run from being submitted in time.")
        else:
            _carry_out(run)


def job_name(schedule_name: str, number: int) -> str:
    suffix = f"-{number}"
    return schedule_name[: NAME_LIMIT - len(suffix)].rstrip("-.") + suffix


def _lateness(schedule: Schedule, due_at: datetime, now: datetime) -> tuple[str, bool]:
    """A note, and whether the run is to be skipped."""
    timing = schedule.timing
    since = f"{timing.local(due_at):%Y-%m-%d %H:%M %Z}"
    if timing.deadline and now - timing.deadline > timedelta(minutes=1):
        return f"GPUDeck was not running at {since}, and the deadline has passed since.", True
    following = next(timing.runs_after(due_at), None)
    if following and following <= now:
        return f"It stands for all the runs that were missed since {since}.", False
    return "", False


def _open(schedule: Schedule, note: str, is_skipped: bool) -> Run:
    """Call it with the schedule's row locked."""
    policy = schedule.timing.concurrency_policy
    rivals = Q(outcome=Outcome.STARTING)  # which cannot be replaced yet
    if policy == "Forbid":
        rivals |= Q(job__isnull=False) & ~Q(job__status__in=FINAL)
    if not is_skipped and policy != "Allow" and (rival := schedule.runs.filter(rivals).first()):
        note = f"{note} {rival.job_name} had not finished, and the policy is {policy}.".strip()
        is_skipped = True
    schedule.announce()
    if is_skipped:
        return schedule.runs.create(outcome=Outcome.SKIPPED, note=note)
    return schedule.runs.create(note=note, job_name=_take_name(schedule))


def _take_name(schedule: Schedule) -> str:
    holders = Job.objects.holding_names().filter(namespace=schedule.namespace)
    schedule.last_number += 1
    while holders.filter(name=job_name(schedule.name, schedule.last_number)).exists():
        schedule.last_number += 1
    schedule.save(update_fields=["last_number"])
    return job_name(schedule.name, schedule.last_number)


def _carry_out(run: Run) -> Run:
    if run.outcome == Outcome.STARTING:
        try:
            _submit(run)
        except Unreachable:
            return run
        except Refusal as refusal:
            _refuse(run, str(refusal))
        except pydantic.ValidationError as error:  # an upgrade may have changed the options
            fields = ", ".join(problems_by_field(error))
            _refuse(run, f"Its job is no longer valid at {fields}. Edit the schedule.")
    _prune(run.schedule)
    return run


def _submit(run: Run) -> None:
    schedule, owner = run.schedule, run.schedule.owner
    if not owner.is_active:
        raise Clash(f"Its owner, {owner.username}, is deactivated.")
    spec = drafts.restore({**schedule.spec, "name": run.job_name})
    if schedule.timing.concurrency_policy == "Replace":
        submit.plan(spec, owner).draft.check_installed()  # a run that is refused stops nothing
        for job in _jobs(schedule).filter(created_at__lt=run.at).exclude(status__in=FINAL):
            actions.stop(job, owner)
            run.note = f"{run.note} It replaced {job.name}.".strip()
    run.job = submit.submit(spec, owner, claim=partial(_claim, run))


def _claim(run: Run, job: Job) -> None:
    if not _settle(run, Outcome.SUBMITTED, job, run.note):
        raise Clash("This run has been submitted already, or its schedule is gone.")


def _refuse(run: Run, why: str) -> None:
    _settle(run, Outcome.REFUSED, None, f"{run.note} {why}".strip())


def _settle(run: Run, outcome: Outcome, job: Job | None, note: str) -> bool:
    """Does nothing if another process has got there first."""
    unchanged = Run.objects.filter(pk=run.pk, outcome=run.outcome)
    if not unchanged.update(outcome=outcome, job=job, note=note):
        return False
    run.outcome, run.job, run.note = outcome, job, note
    run.schedule.announce()
    return True


def _jobs(schedule: Schedule) -> JobQuerySet:
    return Job.objects.filter(pk__in=schedule.runs.values("job"), deleted_at=None)


def _prune(schedule: Schedule) -> None:
    finished = _jobs(schedule).filter(status__in=FINAL).order_by("-created_at")
    for job in finished[schedule.timing.history_limit :] if schedule.owner.is_active else []:
        with suppress(Refusal):  # it is in the audit log, and the next run tries again
            actions.delete(job, schedule.owner)
    recent = list(schedule.runs.values_list("pk", flat=True)[:ENTRIES_KEPT])
    schedule.runs.exclude(pk__in=recent).exclude(job__in=_jobs(schedule)).delete()
