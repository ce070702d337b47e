"""Reads a job's object, and carries out the changes that its kind answers with."""

import time

import msgspec

from cluster.gateway import kubernetes
from cluster.mirrors import registry
from cluster.models import Source
from cluster.resources import JsonObject, Resource
from core.errors import Clash
from jobs.kinds.base import Change, Manifest, merged
from jobs.models import Job


def served(name: str) -> Resource:
    if version := Source.objects.get(name=name).version:
        return registry[name].resource_at(version)
    raise Clash(f"The cluster no longer serves {name}.")


def last_seen(job: Job) -> JsonObject:
    if job.is_finished:
        raise Clash("It has finished.")
    if not job.definition.latest:
        raise Clash("It is not in the cluster yet.")
    return msgspec.json.decode(job.definition.latest)


def fetch(job: Job) -> Manifest:
    """The object as it is now, which the mirror may not know yet."""
    if job.is_finished or not job.uid:
        raise Clash("It has finished." if job.is_finished else "It is not in the cluster yet.")
    resource = served(job.resource)
    body = kubernetes().get(resource, job.namespace, job.name)
    if body["metadata"]["uid"] != job.uid:
        raise Clash("It has left the cluster.")
    body["metadata"].pop("managedFields", None)
    return Manifest(resource, body)


def apply(job: Job, resource: Resource, change: Change) -> None:
    if isinstance(change, Manifest):
        # Kubernetes' times are whole seconds, so the name settles which order came first.
        name = f"{job.name}-{time.time_ns() // 1_000_000}"
        named = merged(change.body, {"metadata": {"name": name, "namespace": job.namespace}})
        kubernetes().create(change.resource, named)
    else:
        only_this = merged(change, {"metadata": {"uid": job.uid}})
        kubernetes().patch(resource, job.namespace, job.name, only_this)
