"""Turns due times into jobs. A run is claimed before it is submitted, so none happens twice."""

from contextlib import suppress
from datetime import datetime, timedelta
from uuid import UUID

import pydantic
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from core.errors import Clash, Refusal
from core.validation import problems_by_field
from jobs import actions, drafts, submit
from jobs.kinds.values import NAME_LIMIT
from jobs.models import Intent, Job, JobQuerySet
from jobs.schedules.models import Outcome, Run, Schedule
from jobs.status import FINAL

INTERRUPTED_AFTER = timedelta(minutes=10)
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


def settle_interrupted() -> None:
    """For runs whose process died between claiming and recording."""
    old = timezone.now() - INTERRUPTED_AFTER
    for run in Run.objects.filter(outcome=Outcome.STARTING, at__lt=old):
        schedule = run.schedule
        own = Job.objects.filter(namespace=schedule.namespace, owner=schedule.owner_id)
        made = own.filter(name=run.job_name, created_at__gte=run.at).exclude(intent=Intent.DISCARD)
        _close(run, made.first(), "GPUDeck stopped before it had submitted this run.")


def job_name(schedule_name: str, number: int) -> str:
    suffix = f"-{number}"
    return schedule_name[: NAME_LIMIT - len(suffix)].rstrip("-.") + suffix


def _lateness(schedule: Schedule, due_at: datetime, now: datetime) -> tuple[str, bool]:
    """A note, and whether the run is to be skipped."""
    timing = schedule.timing
    since = f"{timing.local(due_at):%Y-%m-%d %H:%M %Z}"
    if timing.deadline and now > timing.deadline + timedelta(minutes=1):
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
            _close(run, _submit(run))
        except Refusal as refusal:
            _close(run, None, str(refusal))
        except pydantic.ValidationError as error:  # an upgrade may have changed the options
            fields = ", ".join(problems_by_field(error))
            _close(run, None, f"Its job is no longer valid at {fields}. Edit the schedule.")
    _prune(run.schedule)
    return run


def _submit(run: Run) -> Job:
    schedule, owner = run.schedule, run.schedule.owner
    if not owner.is_active:
        raise Clash(f"Its owner, {owner.username}, is deactivated.")
    spec = drafts.restore({**schedule.spec, "name": run.job_name})
    if schedule.timing.concurrency_policy == "Replace":
        submit.plan(spec, owner).draft.check_installed()  # a run that is refused stops nothing
        for job in _jobs(schedule).exclude(status__in=FINAL):
            actions.stop(job, owner)
            run.note = f"{run.note} It replaced {job.name}.".strip()
    return submit.submit(spec, owner)


def _close(run: Run, job: Job | None, why_not: str = "") -> None:
    run.job = job
    run.outcome = Outcome.SUBMITTED if job else Outcome.REFUSED
    run.note = run.note if job else f"{run.note} {why_not}".strip()
    # No `save`, since the schedule may have been deleted meanwhile.
    Run.objects.filter(pk=run.pk).update(job=job, outcome=run.outcome, note=run.note)
    run.schedule.announce()


def _jobs(schedule: Schedule) -> JobQuerySet:
    return Job.objects.filter(pk__in=schedule.runs.values("job"), deleted_at=None)


def _prune(schedule: Schedule) -> None:
    finished = _jobs(schedule).filter(status__in=FINAL).order_by("-created_at")
    for job in finished[schedule.timing.history_limit :] if schedule.owner.is_active else []:
        with suppress(Refusal):  # it is in the audit log, and the next run tries again
            actions.delete(job, schedule.owner)
    recent = list(schedule.runs.values_list("pk", flat=True)[:ENTRIES_KEPT])
    schedule.runs.exclude(pk__in=recent).exclude(job__in=_jobs(schedule)).delete()
