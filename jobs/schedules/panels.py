from dataclasses import dataclass
from math import inf
from typing import Any, Self
from uuid import UUID

from django.conf import settings
from django.http import QueryDict

from core.listing import Listing
from core.panels import Panel
from jobs.queries import Lower
from jobs.schedules import either, replies
from jobs.schedules.crons import Cron
from jobs.schedules.models import TOPIC
from teams.access import Scope, topics_for
from teams.models import User
from teams.sockets import PanelConsumer


class ListQuery(Listing):
    sorts = {
        "name": lambda row: row.name,
        "next": lambda row: row.next_run_at.timestamp() if row.next_run_at else inf,
        "namespace": lambda row: row.namespace,
        "owner": lambda row: (row.owner or "").lower(),
    }

    sort: str = "namespace"
    q: Lower = ""

    def matches(self, row: replies.ScheduleRow) -> bool:
        text = f"{row.name} {row.namespace} {row.owner or ''}".lower()
        return all(word in text for word in self.q.split())


@dataclass(frozen=True)
class ScheduleList(Panel):
    template = "jobs/schedules/rows.html"

    scope: Scope
    query: ListQuery

    def topics(self) -> set[str]:
        return self.scope.topics(TOPIC)

    def context(self) -> dict[str, Any]:
        rows = filter(self.query.matches, either.rows(self.scope))
        return {"page": self.query.page_of(self.query.in_order(rows))}


@dataclass(frozen=True)
class ScheduleState(Panel):
    template = "jobs/schedules/state.html"

    id: UUID
    namespace: str
    scope: Scope
    may_control: bool
    may_edit: bool

    @classmethod
    def of(cls, user: User, id: UUID) -> Self:
        found = either.get(user, id)
        namespace = found.metadata.namespace if isinstance(found, Cron) else found.namespace
        may_control = user.access.may_control(namespace, found.owner_id) and not settings.READ_ONLY
        may_edit = may_control and found.owner_id == user.pk
        return cls(id, namespace, user.access.scope, may_control, may_edit)

    def topics(self) -> set[str]:
        return {topics_for(subject, self.namespace)[-1] for subject in (TOPIC, "jobs")}

    def context(self) -> dict[str, Any]:
        found = either.find(self.scope, self.id)
        if found is None:
            return {"row": None}
        if isinstance(found, Cron):
            history = replies.cron_history(found, self.scope)
            return {"row": replies.cron_row(found, history), "history": history, "timing": None}
        history, timing = replies.history(found), found.timing
        return {
            "row": replies.schedule_row(found, history),
            "history": history,
            "timing": timing,
            "next_runs": replies.next_runs(timing),
        }


class SchedulesConsumer(PanelConsumer):
    def panels(self, user: User, query: QueryDict, **route: Any) -> list[Panel]:
        if route:
            return [ScheduleState.of(user, route["schedule_id"])]
        return [ScheduleList(user.access.scope, ListQuery.parse(query))]


routes = [
    SchedulesConsumer.at("ws/schedules/"),
    SchedulesConsumer.at("ws/schedules/<uuid:schedule_id>/"),
]
