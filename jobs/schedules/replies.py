"""Schedules and Arena's Crons in one shape, for the API and the pages."""

from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import islice
from typing import Literal
from uuid import UUID

import msgspec
from django.db.models import OuterRef, QuerySet, Subquery
from django.utils import timezone

from cluster.resources import JsonObject
from core.replies import Reply
from jobs.kinds import KINDS
from jobs.models import Job
from jobs.policy.masking import masked
from jobs.schedules.crons import Cron
from jobs.schedules.models import Run, Schedule
from jobs.schedules.timing import Timing
from jobs.status import Status
from teams.access import Scope
from teams.models import User

RUNS_FORETOLD = 5
TYPE_BY_KIND = {kind.resources[0].kind: kind.type for kind in reversed(KINDS)}
NEVER = datetime.min.replace(tzinfo=UTC)


class RunReply(Reply):
    at: datetime | None
    status: str  # its job's, or else STARTING, SKIPPED or REFUSED
    note: str
    job_name: str
    job_id: UUID | None


class ScheduleRow(Reply):
    id: UUID
    runner: Literal["gpudeck", "arena"]
    namespace: str
    name: str
    owner: str | None
    type: str
    schedule: str
    time_zone: str | None  # Arena's go by their operator's clock
    concurrency_policy: str
    suspend: bool
    deadline: datetime | None
    history_limit: int | None
    next_run_at: datetime | None
    last_run: RunReply | None
    creation_timestamp: int


class ScheduleDetail(ScheduleRow):
    next_runs: list[datetime]
    history: list[RunReply]
    job: JsonObject  # the spec, or a Cron's workload


def next_runs(timing: Timing) -> list[datetime]:
    return [*map(timing.local, islice(timing.runs_after(timezone.now()), RUNS_FORETOLD))]


def run_reply(run: Run) -> RunReply:
    job = run.job
    if job is None:
        return RunReply(run.at, run.outcome, run.note, "", None)
    reason = job.reason if job.status != Status.STOPPED else ""
    return RunReply(run.at, job.status, f"{run.note} {reason}".strip(), job.name, job.pk)


def history(schedule: Schedule) -> list[RunReply]:
    return [run_reply(run) for run in schedule.runs.select_related("job")]


def schedule_rows(schedules: QuerySet[Schedule]) -> list[ScheduleRow]:
    latest = Run.objects.filter(schedule=OuterRef("pk")).values("pk")[:1]
    rows = list(schedules.annotate(latest=Subquery(latest)))
    runs = Run.objects.select_related("job").in_bulk([row.latest for row in rows if row.latest])
    return [
        schedule_row(row, [run_reply(runs[row.latest])] if row.latest in runs else [])
        for row in rows
    ]


def schedule_row(schedule: Schedule, runs: Iterable[RunReply]) -> ScheduleRow:
    timing = schedule.timing
    return ScheduleRow(
        id=schedule.pk,
        runner="gpudeck",
        namespace=schedule.namespace,
        name=schedule.name,
        owner=schedule.owner.username,
        type=schedule.spec["type"],
        **timing.model_dump(by_alias=False),
        next_run_at=schedule.next_run_at and timing.local(schedule.next_run_at),
        last_run=next(iter(runs), None),
        creation_timestamp=int(schedule.created_at.timestamp()),
    )


def schedule_detail(schedule: Schedule, viewer: User) -> ScheduleDetail:
    runs = history(schedule)
    return ScheduleDetail(
        **msgspec.structs.asdict(schedule_row(schedule, runs)),
        next_runs=next_runs(schedule.timing) if schedule.next_run_at else [],
        history=runs,
        job=schedule.spec if viewer.pk == schedule.owner_id else masked(schedule.spec),
    )


def cron_history(cron: Cron, scope: Scope) -> list[RunReply]:
    entries = sorted(cron.status.history, key=lambda each: each.created or NEVER, reverse=True)
    named = Job.objects.visible_to(scope).filter(
        namespace=cron.metadata.namespace, name__in=[each.object.name for each in entries]
    )
    jobs = {job.name: job for job in named.order_by("created_at")}
    return [
        RunReply(each.created, job.status, job.reason, job.name, job.pk)
        if (job := jobs.get(each.object.name))
        else RunReply(each.created, each.status.upper(), "", each.object.name, None)
        for each in entries
    ]


def cron_row(cron: Cron, runs: Iterable[RunReply]) -> ScheduleRow:
    spec = cron.spec
    kind = str(spec.template.workload.get("kind", spec.template.kind))
    return ScheduleRow(
        id=UUID(cron.metadata.uid),
        runner="arena",
        namespace=cron.metadata.namespace,
        name=cron.metadata.name,
        owner=cron.owner.username if cron.owner else None,
        type=TYPE_BY_KIND.get(kind, kind),
        schedule=spec.schedule,
        time_zone=None,
        concurrency_policy=spec.concurrency_policy,
        suspend=spec.suspend,
        deadline=spec.deadline,
        history_limit=spec.history_limit,
        next_run_at=None,
        last_run=next(iter(runs), None),
        creation_timestamp=int(cron.metadata.creation_timestamp.timestamp()),
    )


def cron_detail(cron: Cron, viewer: User) -> ScheduleDetail:
    runs, workload = cron_history(cron, viewer.access.scope), cron.spec.template.workload
    return ScheduleDetail(
        **msgspec.structs.asdict(cron_row(cron, runs)),
        next_runs=[],
        history=runs,
        job=workload if viewer.pk == cron.owner_id else masked(workload),
    )
