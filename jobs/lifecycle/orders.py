"""Mirrors the objects that order a job to scale, and keeps the job's size in step with them."""

import logging
from collections.abc import Iterable
from typing import Any

import msgspec

from cluster.gateway import kubernetes
from cluster.mirrors import ObjectMirror
from cluster.models import StoredObject
from cluster.resources import JsonObject, Resource
from jobs import progress
from jobs.kinds.base import Kind
from jobs.kinds.scaling import OrderScaler, Step
from jobs.models import Definition, Job

logger = logging.getLogger(__name__)


class OrderMirror(ObjectMirror):
    def __init__(self, kind: Kind, scaler: OrderScaler[Any], resource: Resource) -> None:
        self.kind, self.scaler, self.resources = kind, scaler, [resource]

    def parse(self, json: msgspec.Raw, resource: Resource) -> StoredObject:
        stored = super().parse(json, resource)
        stored.body = resource.manifest(**stored.body)
        self.scaler.read(stored.body)  # so that a malformed one is reported, and never stored
        return stored

    def changed(self, objects: list[StoredObject]) -> None:
        found = Job.objects.holding_names().filter(
            resource=self.kind.resources[0].name,
            namespace__in={stored.namespace for stored in objects},
            name__in={self.scaler.job_name(stored.body) for stored in objects},
        )
        jobs = list(found.select_for_update().order_by("pk"))
        latest = dict(Definition.objects.filter(job__in=jobs).values_list("job", "latest"))
        follow(self.kind, [(job, latest[job.pk]) for job in jobs if latest.get(job.pk)])
        progress.save(jobs)


def follow(kind: Kind, jobs: list[tuple[Job, str]]) -> None:
    """Given each job's JSON, has its report count the pods that the operator has agreed to."""
    if not isinstance(scaler := kind.scaler, OrderScaler):
        return
    candidates = _stored(scaler, {job.namespace for job, _ in jobs})
    for job, json in jobs:
        taken = [each for each in _of(job, scaler, candidates) if not scaler.read(each).is_pending]
        try:
            groups = kind.report(scaler.resized(msgspec.json.decode(json), taken)).groups
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            logger.info("Cannot tell the size of %s/%s: %r", job.namespace, job.name, error)
        else:
            job.report = msgspec.structs.replace(job.report, groups=groups)


def mirrored(job: Job) -> list[JsonObject]:
    """The oldest first."""
    if not isinstance(scaler := job.object_kind.scaler, OrderScaler):
        return []
    return _of(job, scaler, _stored(scaler, {job.namespace}))


def fetched(job: Job) -> list[JsonObject]:
    """As `mirrored`, with those of the last moment."""
    if not isinstance(scaler := job.object_kind.scaler, OrderScaler):
        return []
    pages = (kubernetes().json("GET", each.path(job.namespace)) for each in scaler.orders)
    return _of(job, scaler, [order for page in pages for order in page["items"]])


def steps_of(job: Job) -> list[Step]:
    """The newest first."""
    if not isinstance(scaler := job.object_kind.scaler, OrderScaler):
        return []
    return [scaler.read(order) for order in reversed(mirrored(job))]


def _stored(scaler: OrderScaler[Any], namespaces: set[str]) -> list[JsonObject]:
    sources = [resource.name for resource in scaler.orders]
    rows = StoredObject.objects.filter(source__in=sources, namespace__in=namespaces)
    return list(rows.values_list("body", flat=True))


def _of(job: Job, scaler: OrderScaler[Any], orders: Iterable[JsonObject]) -> list[JsonObject]:
    def is_its(order: JsonObject) -> bool:
        metadata = order["metadata"]
        if metadata["namespace"] != job.namespace:
            return False
        if owners := metadata.get("ownerReferences"):
            return any(owner["uid"] == job.uid for owner in owners)
        return not job.removed_at and scaler.job_name(order) == job.name

    return sorted(
        filter(is_its, orders),
        key=lambda order: (order["metadata"]["creationTimestamp"], order["metadata"]["name"]),
    )
