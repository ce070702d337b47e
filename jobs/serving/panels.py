from dataclasses import dataclass
from operator import itemgetter
from typing import Any, Self

from django.conf import settings
from django.http import QueryDict
from pydantic import Field

from core.listing import Listing
from core.panels import Panel
from core.queries import Query
from core.words import with_words
from jobs.models import Job, JobQuerySet
from jobs.queries import Lower
from jobs.serving import replies, traffic, updates
from jobs.serving.versions import all_versions, get_versions, versions_of
from nodes.metrics import store
from teams.access import Scope, topics_for
from teams.models import User
from teams.sockets import PanelConsumer


class ServiceFilter(Query):
    namespace: Lower = ""
    q: Lower = Field("", description="Words that the name or the namespace must contain.")

    def apply(self, scope: Scope) -> JobQuerySet:
        words = with_words(self.q, "service", "namespace")
        found = all_versions().visible_to(scope).filter(words).select_related("owner")
        return found.filter(namespace=self.namespace) if self.namespace else found


class ServiceListQuery(ServiceFilter, Listing):
    sorts = {"namespace": itemgetter(0), "name": itemgetter(1)}

    sort: str = "namespace"


@dataclass(frozen=True)
class ServiceList(Panel):
    template = "jobs/serving/rows.html"

    scope: Scope
    query: ServiceListQuery

    def topics(self) -> set[str]:
        return self.scope.topics("jobs") | {store.TOPIC}

    def context(self) -> dict[str, Any]:
        jobs = self.query.apply(self.scope)
        names = jobs.order_by("namespace", "service").values_list("namespace", "service").distinct()
        page = self.query.page_of(self.query.in_order(names))
        near = jobs.filter(service__in={service for _, service in page})
        shown = [job for job in near if (job.namespace, job.service) in page.object_list]
        by_name = {(each.namespace, each.name): each for each in replies.services(shown)}
        services = [by_name[name] for name in page if name in by_name]
        return {"page": page, "services": services, **_utilization(shown)}


@dataclass(frozen=True)
class ServiceState(Panel):
    template = "jobs/serving/state.html"

    scope: Scope
    namespace: str
    name: str
    member_id: int | None  # who may add versions, and control their own
    leads: bool

    @classmethod
    def of(cls, user: User, namespace: str, name: str) -> Self:
        access = user.access
        get_versions(access.scope, namespace, name)
        may_act = access.may_submit_to(namespace) and not settings.READ_ONLY
        leads = may_act and access.may_control(namespace, None)
        return cls(access.scope, namespace, name, user.pk if may_act else None, leads)

    def topics(self) -> set[str]:
        own = {topics_for(subject, self.namespace)[-1] for subject in ("jobs", traffic.TOPIC)}
        return own | {store.TOPIC}

    def context(self) -> dict[str, Any]:
        found = versions_of(self.namespace, self.name).visible_to(self.scope)
        if not (jobs := list(found.select_related("owner"))):
            return {"service": None}
        controlled = [
            j for j in jobs if self.leads or (j.owner_id and j.owner_id == self.member_id)
        ]
        return {
            "service": replies.service_detail(jobs),
            "undoable": {job.pk: updates.last_undoable(job) for job in controlled},
            "no_split": traffic.why_no_split(jobs),
            **_utilization(jobs),
        }


def _utilization(jobs: list[Job]) -> dict[str, Any]:
    return {"utilization": store.utilization_of_jobs([job.pk for job in jobs])}


class ServicesConsumer(PanelConsumer):
    def panels(self, user: User, query: QueryDict, **route: Any) -> list[Panel]:
        if route:
            return [ServiceState.of(user, route["namespace"], route["service"])]
        return [ServiceList(user.access.scope, ServiceListQuery.parse(query))]


routes = [
    ServicesConsumer.at("ws/services/"),
    ServicesConsumer.at("ws/services/<slug:namespace>/<str:service>/"),
]
