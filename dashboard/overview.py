from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import Q
from django.utils import timezone

from core.panels import Panel
from jobs.admission.panels import MyQuotas
from jobs.models import Job
from jobs.panels import job_rows
from jobs.status import FINAL, Status
from nodes.metrics import store
from nodes.panels import FleetFigures, FreeCards
from teams.access import Scope
from teams.models import User

ROWS = 6
RECENT = timedelta(days=1)


@dataclass(frozen=True)
class MyJobs(Panel):
    template = "dashboard/my_jobs.html"

    scope: Scope
    username: str

    def topics(self) -> set[str]:
        return self.scope.topics("jobs") | {store.TOPIC}

    def context(self) -> dict[str, Any]:
        mine = Job.objects.visible_to(self.scope).filter(owner__username=self.username)
        newest = mine.filter(deleted_at=None).order_by("-created_at")
        unfinished = job_rows(newest.exclude(status__in=FINAL)[:ROWS])
        finished = job_rows(newest.filter(status__in=FINAL)[: ROWS - len(unfinished)])
        return {"rows": unfinished + finished}


@dataclass(frozen=True)
class Attention(Panel):
    template = "dashboard/attention.html"

    scope: Scope

    def topics(self) -> set[str]:
        return self.scope.topics("jobs")

    def context(self) -> dict[str, Any]:
        just_failed = Q(status=Status.FAILED, finished_at__gt=timezone.now() - RECENT)
        waiting = Q(status__in=[Status.QUEUING, Status.PENDING, Status.RESTARTING])
        ailing = Q(status=Status.RUNNING, needs_logs=True)
        troubled = just_failed | waiting | ailing
        jobs = Job.objects.visible_to(self.scope).filter(troubled, deleted_at=None)
        return {"rows": job_rows(jobs.order_by("-created_at")[:ROWS])}


def overview_panels(user: User) -> dict[str, Panel]:
    scope = user.access.scope
    return {
        "figures": FleetFigures(),
        "free": FreeCards(),
        "quotas": MyQuotas.of(user),
        "my_jobs": MyJobs(scope, user.username),
        "attention": Attention(scope),
    }
