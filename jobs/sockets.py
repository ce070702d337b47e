from typing import Any

from django.http import QueryDict

from core.panels import Panel
from jobs.actions import get_job
from jobs.logs.endpoints import LogConsumer
from jobs.panels import JobList, JobListQuery, job_panels
from teams.models import User
from teams.sockets import PanelConsumer


class JobListConsumer(PanelConsumer):
    def panels(self, user: User, query: QueryDict, **route: Any) -> list[Panel]:
        return [JobList.of(user, JobListQuery.parse(query))]


class JobConsumer(PanelConsumer):
    def panels(self, user: User, query: QueryDict, **route: Any) -> list[Panel]:
        return list(job_panels(get_job(user, route["job_id"]), user).values())


routes = [
    JobListConsumer.at("ws/jobs/"),
    JobConsumer.at("ws/jobs/<uuid:job_id>/"),
    LogConsumer.at("ws/jobs/<uuid:job_id>/logs/"),
]
