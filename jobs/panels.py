from collections import namedtuple
from dataclasses import dataclass
from typing import Any, Self
from uuid import UUID

from django.conf import settings
from django.db.models import F, OrderBy

from cluster.events import events_of_job
from core.listing import Listing
from core.panels import Panel
from core.prepared import Prepared
from jobs.diagnosis import hosts
from jobs.kinds.scaling import OrderScaler
from jobs.lifecycle import orders
from jobs.lifecycle.obstacles import Obstacles
from jobs.models import Job, JobQuerySet
from jobs.queries import JobFilter
from jobs.status import Status
from jobs.tensorboard.panels import TensorBoardPanel
from jobs.waste.panels import WastePanel
from nodes.figures import Figures
from nodes.metrics import store
from nodes.units import gpus_by_pod
from teams.access import Scope
from teams.models import User

ROWS_PER_PAGE = Listing.rows_per_page
MOST_COUNTED = 10_000
MOST_PODS = 256
MOST_EVENTS = 50

ALWAYS_TABBED = (Status.RUNNING, Status.PENDING, Status.SUCCEEDED, Status.FAILED)
ROW_FIELDS = (
    *("id", "type", "namespace", "name", "status", "reason", "requested_gpus", "allocated_gpus"),
    *("created_at", "started_at", "finished_at", "paused_at", "paused_seconds", "owner__username"),
)
Row = namedtuple("Row", [*ROW_FIELDS, "utilization"])  # type: ignore[misc]

_latest_events = Prepared(lambda job_id: events_of_job(job_id)[:MOST_EVENTS])


class JobListQuery(JobFilter, Listing):
    sorts = {"name": "name", "created": "created_at", "gpus": "requested_gpus"}

    sort: str = "-created"

    @property
    def ordering(self) -> list[Any]:
        """Exactly as one of the model's indexes has it, forwards or backwards."""
        return [OrderBy(F(name), self.is_descending) for name in (self.column, "id")]


def job_rows(jobs: JobQuerySet) -> list[Any]:
    """What `jobs/table.html` shows. Tuples, because model instances cost three times as much."""
    rows = list(jobs.values_list(*ROW_FIELDS))
    utilization = store.utilization_of_jobs([job_id for job_id, *_ in rows])
    return [Row._make((*row, utilization.get(row[0]))) for row in rows]


@dataclass(frozen=True)
class JobList(Panel):
    template = "jobs/panels/list.html"

    scope: Scope
    query: JobListQuery
    is_selectable: bool

    @classmethod
    def of(cls, user: User, query: JobListQuery) -> Self:
        access = user.access
        may_act = access.is_site_admin or any(map(access.may_submit_to, access.roles))
        return cls(access.scope, query, may_act and not settings.READ_ONLY)

    def topics(self) -> set[str]:
        return self.scope.topics("jobs") | {store.TOPIC}

    def context(self) -> dict[str, Any]:
        query = self.query
        most = max(MOST_COUNTED, (query.page + 1) * ROWS_PER_PAGE)
        counts = query.any_status(self.scope).count_by_status(most + 1)
        if has_more := counts[Status.SUCCEEDED] > most:
            counts[Status.SUCCEEDED] = most
        total = counts[query.status] if query.status else counts.total()
        page = query.page_of(range(total))
        first = (page.number - 1) * ROWS_PER_PAGE
        jobs = query.apply(self.scope).order_by(*query.ordering).first_few(ROWS_PER_PAGE, first)
        return {
            "query": query,
            "counts": counts,
            "at_least": (None, Status.SUCCEEDED) if has_more else (),
            "tabs": [s for s in Status if counts[s] or s in ALWAYS_TABBED or s == query.status],
            "page": page,
            "rows": job_rows(jobs),
        }


@dataclass(frozen=True)
class OneJobPanel(Panel):
    job_id: UUID

    def topics(self) -> set[str]:
        return {Job.topic_of(self.job_id)}


@dataclass(frozen=True)
class JobSummary(OneJobPanel):
    template = "jobs/panels/summary.html"

    may_control: bool
    may_copy: bool

    @classmethod
    def of(cls, job: Job, user: User) -> Self:
        may_copy = user.access.may_submit_to(job.namespace) and not settings.READ_ONLY
        return cls(
            job.pk, may_copy and user.access.may_control(job.namespace, job.owner_id), may_copy
        )

    def context(self) -> dict[str, Any]:
        jobs = Job.objects.select_related("owner", "definition")
        job = jobs.defer("definition__spec", "definition__manifests").get(pk=self.job_id)
        is_controllable = self.may_control and not job.is_finished
        obstacles = Obstacles.of(job) if is_controllable else None
        return {"job": job, "obstacles": obstacles, "node_warning": hosts.warning_for(job)}


@dataclass(frozen=True)
class JobOrders(OneJobPanel):
    template = "jobs/panels/orders.html"

    def context(self) -> dict[str, Any]:
        return {"steps": orders.steps_of(Job.with_id(self.job_id))[:MOST_EVENTS]}


@dataclass(frozen=True)
class JobPods(OneJobPanel):
    template = "jobs/panels/pods.html"

    def topics(self) -> set[str]:
        return super().topics() | {store.TOPIC}

    def context(self) -> dict[str, Any]:
        job = Job.with_id(self.job_id)
        pods = job.ranked_pods()
        shown = pods[:MOST_PODS]
        uses = store.of_pods([pod.uid for pod in shown if pod.holds_requests])
        figures = {uid: Figures.of(own.values()) for uid, own in uses.items()}
        return {
            "job": job,
            "pods": shown,
            "total": len(pods),
            "gpus": gpus_by_pod(shown),
            "figures": figures,
        }


@dataclass(frozen=True)
class JobEvents(OneJobPanel):
    template = "jobs/panels/events.html"

    def context(self) -> dict[str, Any]:
        return {"events": _latest_events(self.job_id), "limit": MOST_EVENTS}


def job_panels(job: Job, user: User) -> dict[str, Panel]:
    return {
        "summary": JobSummary.of(job, user),
        "tensorboard": TensorBoardPanel(job.pk, job.namespace),
        "pods": JobPods(job.pk),
        "waste": WastePanel(job.pk),
        "events": JobEvents(job.pk),
        **(
            {"orders": JobOrders(job.pk)} if isinstance(job.object_kind.scaler, OrderScaler) else {}
        ),
    }
