"""Finds the versions of a service."""

from typing import Any

from django.http import Http404

from core.errors import Clash
from jobs.kinds.serving.base import ServingKind
from jobs.models import Job, JobQuerySet
from jobs.status import Serving
from teams.access import Scope


def all_versions() -> JobQuerySet:
    # Apart, or SQLite would walk all history in order of age to spare itself the sorting.
    ids = Job.objects.holding_names().filter(service__gt="").values("pk")
    return Job.objects.filter(pk__in=ids).order_by("created_at", "name")


def versions_of(namespace: str, service: str) -> JobQuerySet:
    return all_versions().filter(namespace=namespace, service=service)


def get_versions(scope: Scope, namespace: str, service: str) -> list[Job]:
    """To outsiders, a service does not exist."""
    if found := list(versions_of(namespace, service).visible_to(scope)):
        return found
    raise Http404


def serving_of(job: Job) -> Serving:
    """Also for an object that has become malformed."""
    return job.report.serving or Serving(job.service, "")


def kind_of(job: Job) -> ServingKind[Any]:
    if isinstance(job.kind, ServingKind):
        return job.kind
    raise Clash("This job is not a service.")
