"""Idle GPU-hours, the worst first. The usage count keeps them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, Sum

from core.replies import Reply
from jobs.models import Job
from jobs.usage.models import IdleDay
from jobs.usage.reports import NEGLIGIBLE, PeriodQuery, UsageQuery, UsageReport
from teams.access import Scope

MOST_ROWS = 100


class WasteQuery(PeriodQuery):
    by: Literal["job", "user", "team"] = "job"


class IdleJob(Reply):
    id: UUID
    namespace: str
    owner: str | None
    status: str
    allocated_gpus: int


class Waste(Reply):
    """In GPU-hours. A row has either a `job`, or the `measured` hours of a user or a team."""

    key: str
    idle: float
    measured: float | None = None
    job: IdleJob | None = None


@dataclass
class WasteReport:
    scope: Scope
    query: WasteQuery

    @cached_property
    def usage(self) -> UsageReport:
        asked = self.query.model_dump(include=set(PeriodQuery.model_fields))
        by = "user" if self.query.by == "user" else "team"
        return UsageReport(self.scope, UsageQuery.model_validate({**asked, "by": by}))

    @cached_property
    def rows(self) -> list[Waste]:
        if self.query.by == "job":
            return self._jobs()
        rows = (Waste(row.key, row.idle, row.measured) for row in self.usage.rows if row.idle)
        return sorted(rows, key=lambda row: -row.idle)[:MOST_ROWS]

    def _jobs(self) -> list[Waste]:
        query = self.query
        days = IdleDay.objects.filter(day__range=(query.first, query.last), hours__gt=NEGLIGIBLE)
        exact = {"namespace": query.namespace, "owner__username__iexact": query.user}
        chosen = Q(**{field: value for field, value in exact.items() if value})
        if chosen or not self.scope.everything:
            jobs = Job.objects.visible_to(self.scope).filter(chosen)
            days = days.filter(Exists(jobs.filter(pk=OuterRef("job_id"))))
        sums = days.values_list("job_id").annotate(idle=Sum("hours")).order_by("-idle")
        worst = dict(sums[:MOST_ROWS])
        columns = ("name", "pk", "namespace", "owner__username", "status", "allocated_gpus")
        found = Job.objects.filter(pk__in=worst).values_list(*columns)
        rows = (Waste(row[0], round(worst[row[1]], 6), job=IdleJob(*row[1:])) for row in found)
        return sorted(rows, key=lambda row: -row.idle)
