"""Requests for every route of the URL configuration.

A route that takes GET needs no entry here, unless it has a new kind of placeholder.
"""

import json
import re
from collections.abc import Callable
from functools import cached_property
from random import Random
from typing import Any
from uuid import uuid4

from django.db.models import QuerySet
from django.urls import get_resolver

from benchmarks.bench import MEMBER
from benchmarks.fleet import CARDS_PER_NODE, NAMESPACES
from benchmarks.furnishing import ELASTIC_JOB, SERVICE, VERSIONS_EACH, job_spec
from benchmarks.queries import query_for
from benchmarks.visitors import Request
from jobs.models import Job
from jobs.schedules.models import Schedule
from jobs.status import Status
from models_registry.models import RegisteredModel
from nodes.models import Node
from teams.models import User
from tests.support.objects import batch_job
from tests.support.routes import routes_in

NOT_TIMED = {
    "/sign-in/sso/": "needs an identity provider",
    "/sign-in/sso/callback/": "needs an identity provider",
    "/welcome/<int:user_id>/<str:token>/": "works once",
    "/invitation/<int:user_id>/<str:token>/": "works once",
}
# The routes that take no GET, and change one thing: by their last word, or of a thing by its key.
ACTION = re.compile(
    r"(>|/(activate|bulk|cordon|deactivate|delete|members|read|remove|rerun|reset|resume|revoke"
    r"|roll-back|run|scale-back|stop|suspend|templates|test|traffic|topology|uncordon))/$"
)
MLFLOW = "/api/2.0/mlflow/<path:call>"
# By the end of the route, those that not every job suits.
PARTICULAR = {"/scale/": "elastic", "/of-job/<uuid:job_id>/": "elastic", "/register/": "succeeded"}


class UnknownRoute(Exception):
    pass


def all_routes() -> list[str]:
    return list(dict.fromkeys(routes_in(get_resolver().url_patterns)))


class Subjects:
    """What one person's requests are about: for the admin, anything in the fleet."""

    def __init__(self, user: User) -> None:
        self._user = user
        self._mine = {} if user.is_superuser else {"namespace": NAMESPACES[0]}

    @cached_property
    def _values(self) -> dict[str, list[Any]]:
        def all_of(rows: QuerySet[Any], field: str = "pk") -> list[Any]:
            return list(rows.order_by("name").values_list(field, flat=True))

        jobs = Job.objects.filter(removed_at=None, deleted_at=None, **self._mine)
        job_ids, served = all_of(jobs.filter(service="")), jobs.exclude(service="")
        return {
            "<int:model_id>": all_of(RegisteredModel.objects.filter(namespace=NAMESPACES[0])),
            "<int:number>": list(range(1, VERSIONS_EACH + 1)),
            "<int:position>": list(range(CARDS_PER_NODE)),
            "<slug:namespace>": NAMESPACES[:1],
            "<str:name>": all_of(Node.objects.all(), "name"),
            "<str:service>": all_of(served, "service"),
            "<str:username>": [MEMBER],
            "<uuid:id>": job_ids,
            "<uuid:job_id>": job_ids,
            "<uuid:schedule_id>": all_of(Schedule.objects.filter(owner=self._user)),
            "<uuid:version_id>": all_of(served),
            "succeeded": all_of(jobs.filter(status=Status.SUCCEEDED, owner__username=MEMBER)),
            "elastic": all_of(jobs.filter(name=ELASTIC_JOB)),
        }

    def get(self, route: str, chance: Random) -> Request:
        def value(placeholder: re.Match[str]) -> str:
            name = next(
                (PARTICULAR[end] for end in PARTICULAR if route.endswith(end)), placeholder[0]
            )
            if not self._values.get(name):
                raise UnknownRoute(f"{route}: no value for {name}")
            return str(chance.choice(self._values[name]))

        if route == MLFLOW:
            call = chance.choice(["registered-models/search", "model-versions/search"])
            return Request(route.replace("<path:call>", f"{call}?max_results=100"))
        return Request(re.sub("<.+?>", value, route) + query_for(route, chance))

    def some_jobs(self, chance: Random) -> str:
        return " ".join(map(str, chance.choices(self._values["<uuid:id>"], k=50)))


Body = Callable[[Subjects, Random], dict[str, Any]]


def _job(_: Subjects, chance: Random, **more: Any) -> dict[str, Any]:
    size = {"gpuCount": chance.choice([1, 2, 8]), "workers": chance.choice([1, 2, 4])}
    return job_spec(f"new-{uuid4().hex[:8]}", **size | more)


def _service(*_: object) -> dict[str, Any]:
    return job_spec(f"new-{uuid4().hex[:8]}", **SERVICE)


def _manifest(*_: object) -> dict[str, Any]:
    manifest = batch_job(NAMESPACES[0], f"new-{uuid4().hex[:8]}", gpus=1)
    return {"namespace": NAMESPACES[0], "text": json.dumps(manifest), "confirmed": ""}


def _arena_line(_: Subjects, chance: Random) -> dict[str, Any]:
    flags = f"--name=new-{uuid4().hex[:8]} --image=python:3 --gpus={chance.choice([1, 2, 8])}"
    return {"namespace": NAMESPACES[0], "text": f"arena submit pytorch {flags} 'python train.py'"}


def _sweep(subjects: Subjects, chance: Random) -> dict[str, Any]:
    return {"variable": "SEED", "values": list(range(10)), "job": _job(subjects, chance)}


def _timing(_: Subjects, chance: Random) -> dict[str, Any]:
    return {"timing-schedule": f"{chance.randrange(60)} 3 * * 1-5"}


def _selection(subjects: Subjects, chance: Random) -> dict[str, Any]:
    return {"action": "stop", "ids": subjects.some_jobs(chance)}


def _sized(gpus: int, workers: int) -> Body:
    return lambda subjects, chance: _job(subjects, chance, gpuCount=gpus, workers=workers)


# Each is a path, a few words on the body, and the body.
PREVIEWS: list[tuple[str, str, Body]] = [
    ("/jobs/new/preview/", "a job", _job),
    ("/jobs/new/preview/", "a service", _service),
    ("/jobs/new/retype/", "a job", _job),
    ("/jobs/import/preview/", "a manifest", _manifest),
    ("/jobs/import/preview/", "an Arena command", _arena_line),
    ("/jobs/import/draft/", "a manifest", _manifest),
    ("/api/v1/jobs/sweep/?dryRun=true", "ten values", _sweep),
    ("/jobs/bulk/", "50 jobs", _selection),
    ("/schedules/foretell/", "an expression", _timing),
    ("/api/v1/jobs/?dryRun=true", "a job", _job),
    ("/api/v1/jobs/?dryRun=true", "64 workers of 8 GPUs", _sized(8, 64)),
    ("/api/v1/jobs/?dryRun=true", "900 workers of 8 GPUs", _sized(8, 900)),
    ("/api/v1/jobs/?dryRun=true", "16 GPUs in one pod", _sized(16, 1)),
    ("/api/v1/jobs/import/?dryRun=true", "an Arena command", _arena_line),
]
SUBMITS: list[tuple[str, str, Body]] = [
    ("/jobs/new/", "a job", _job),
    ("/jobs/import/", "a manifest", _manifest),
    ("/api/v1/jobs/", "a job", _job),
    ("/api/v1/jobs/", "a service", _service),
    ("/api/v1/jobs/import/", "an Arena command", _arena_line),
]


def is_posted(route: str) -> bool:
    return any(path.partition("?")[0] == route for path, *_ in [*PREVIEWS, *SUBMITS])
