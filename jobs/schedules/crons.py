"""Arena's Cron objects. Their operator runs them; we show them and pass on what people ask."""

from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

import msgspec

from cluster.errors import NotFound
from cluster.gateway import kubernetes
from cluster.mirrors import ObjectMirror
from cluster.models import StoredObject
from cluster.objects import Metadata, Shape
from cluster.resources import CONFIG_MAPS, Resource
from core import live
from jobs import owners
from jobs.schedules.actions import controlling
from jobs.schedules.models import TOPIC
from teams.access import Scope, topics_for
from teams.models import User

CRONS = Resource("apps.kubedl.io", "v1alpha1", "crons", "Cron")


class CronTemplate(Shape):
    kind: str = ""
    workload: dict[str, Any] = {}


class CronSpec(Shape):
    schedule: str
    template: CronTemplate
    concurrency_policy: str = "Allow"
    suspend: bool = False
    deadline: datetime | None = None
    history_limit: int | None = None


class Named(Shape):
    name: str


class CronRun(Shape):
    object: Named
    status: str
    created: datetime | None = None
    finished: datetime | None = None


class CronStatus(Shape):
    history: list[CronRun] = []


class CronObject(Shape):
    metadata: Metadata
    spec: CronSpec
    status: CronStatus = msgspec.field(default_factory=CronStatus)


class Cron(NamedTuple):
    metadata: Metadata
    spec: CronSpec
    status: CronStatus
    owner: User | None

    @property
    def owner_id(self) -> int | None:
        return self.owner.pk if self.owner else None


class CronMirror(ObjectMirror):
    resources = [CRONS]

    def parse(self, json: msgspec.Raw, resource: Resource) -> StoredObject:
        msgspec.json.decode(json, type=CronObject)  # so that no page meets one that it cannot read
        return super().parse(json, resource)

    def changed(self, objects: list[StoredObject]) -> None:
        live.publish(topic for each in objects for topic in topics_for(TOPIC, each.namespace))


def visible_to(scope: Scope, **filters: str) -> list[Cron]:
    stored = StoredObject.objects.filter(scope.filter(), source=CRONS.name, **filters)
    bodies = stored.order_by("namespace", "name").values_list("body", flat=True)
    objects = [msgspec.convert(body, CronObject) for body in bodies]
    users = owners.users_by_arena_uid() if objects else {}
    crons = (
        Cron(each.metadata, each.spec, each.status, users.get(owners.arena_uid_of(each.metadata)))
        for each in objects
    )
    return [cron for cron in crons if scope.sees_job(cron.metadata.namespace, cron.owner_id)]


def set_suspended(cron: Cron, user: User, suspend: bool) -> None:
    name, namespace = cron.metadata.name, cron.metadata.namespace
    action = "cron.suspend" if suspend else "cron.resume"
    with controlling(user, action, name, namespace, cron.owner_id):
        # With the UID, Kubernetes refuses if the name has gone to another.
        changes = {"metadata": {"uid": cron.metadata.uid}, "spec": {"suspend": suspend}}
        kubernetes().patch(CRONS, namespace, name, changes)


def delete(cron: Cron, user: User) -> None:
    """As `arena cron delete`: with its jobs, and with Arena's record of it."""
    name, namespace, cluster = cron.metadata.name, cron.metadata.namespace, kubernetes()
    with controlling(user, "cron.delete", name, namespace, cron.owner_id):
        cluster.delete(CRONS, namespace, name, uid=cron.metadata.uid)
        with suppress(NotFound):
            record = cluster.get(CONFIG_MAPS, namespace, f"{name}-tfjob")
            # A job of the same name would have its record under this name too.
            if f"cron.{CRONS.group}/{name}" in record.get("data", {}).get("app", "").split():
                metadata = record["metadata"]
                cluster.delete(CONFIG_MAPS, namespace, metadata["name"], uid=metadata["uid"])
