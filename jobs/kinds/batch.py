"""Kubernetes' own Job, on which other kinds also run where their operator is absent."""

from datetime import datetime
from typing import Literal

import msgspec

from cluster.objects import Condition, Shape
from cluster.resources import SERVICES, JsonObject, Resource
from jobs.kinds.base import Kind, Manifest, Site
from jobs.kinds.conditions import first_true
from jobs.kinds.spec import CommandSpec
from jobs.kinds.templates import PodField, Template, Variables, pod_template
from jobs.status import Report, Status

JOBS = Resource("batch", "v1", "jobs", "Job")
INDEX = "batch.kubernetes.io/job-completion-index"
OWN_INDEX = PodField(f"metadata.annotations['{INDEX}']")

STATUS_BY_CONDITION = {
    "Failed": Status.FAILED,
    "FailureTarget": Status.FAILED,
    "Complete": Status.SUCCEEDED,
    "Suspended": Status.SUSPENDED,
}


def host_name(spec: CommandSpec, index: int) -> str:
    return f"{spec.name}-{index}.{spec.name}"


def indexed_job(
    spec: CommandSpec, site: Site, container: str, variables: Variables
) -> list[Manifest]:
    """A fixed group of pods that find each other by `host_name`. One failure fails them all."""
    template = pod_template(spec, site, container, variables)
    template["spec"]["subdomain"] = spec.name
    job = {
        "completionMode": "Indexed",
        "completions": spec.workers,
        "parallelism": spec.workers,
        "backoffLimit": 0,
        "template": template,
    }
    service = {"clusterIP": "None", "publishNotReadyAddresses": True, "selector": dict(site.labels)}
    return [
        Manifest(JOBS, JOBS.manifest(site.metadata(spec), spec=job)),
        Manifest(SERVICES, SERVICES.manifest(site.metadata(spec), spec=service)),
    ]


class _JobSpec(Shape):
    template: Template
    parallelism: int = 1
    completions: int | None = None


class _JobStatus(Shape):
    conditions: list[Condition] = []
    active: int = 0
    succeeded: int = 0
    failed: int = 0
    start_time: datetime | None = None


class PlainJobSpec(CommandSpec):
    """A command with no framework. Each worker gets RANK and WORLD_SIZE."""

    type: Literal["job"]


class PlainJob(Kind[PlainJobSpec]):
    type = "job"
    title = "Command"
    summary = "Any command, in one pod or several."
    spec_type = PlainJobSpec
    resources = [JOBS]
    index_label = INDEX

    def build(self, spec: PlainJobSpec, site: Site) -> list[Manifest]:
        variables: Variables = {"RANK": OWN_INDEX, "WORLD_SIZE": str(spec.workers)}
        job, service = indexed_job(spec, site, "main", variables)
        return [job, service] if spec.workers > 1 else [job]

    def report(self, body: JsonObject) -> Report:
        spec = msgspec.convert(body["spec"], _JobSpec)
        state = msgspec.convert(body.get("status", {}), _JobStatus)
        completions = spec.parallelism if spec.completions is None else spec.completions
        verdict = first_true(state.conditions, STATUS_BY_CONDITION)
        if verdict is None:  # a Job has no condition for running
            backing_off = state.failed and not state.active
            verdict = Report(Status.RESTARTING if backing_off else Status.RUNNING)
        return msgspec.structs.replace(
            verdict,
            pods_needed=min(spec.parallelism, completions - state.succeeded),
            requested_gpus=min(spec.parallelism, completions) * spec.template.gpus,
            priority=spec.template.spec.priority_class_name,
            started_at=state.start_time,
        )
