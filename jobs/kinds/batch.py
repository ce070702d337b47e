"""Kubernetes' own Job, on which other kinds also run where their operator is absent."""

from datetime import datetime
from typing import Literal

import msgspec

from cluster.objects import Condition, Shape
from cluster.resources import SERVICES, JsonObject, Resource
from jobs.kinds.base import Kind, Manifest, PodSet, Site
from jobs.kinds.conditions import first_true
from jobs.kinds.spec import CommandSpec
from jobs.kinds.templates import PodField, Variables, pod_template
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

    def pod_sets(self, body: JsonObject) -> list[PodSet]:
        return [pod_set("worker", body["spec"])]

    def progress(self, body: JsonObject) -> Report:
        state = msgspec.convert(body.get("status", {}), _JobStatus)
        verdict = first_true(state.conditions, STATUS_BY_CONDITION)
        if verdict is None:  # a Job has no condition for running
            backing_off = state.failed and not state.active
            verdict = Report(Status.RESTARTING if backing_off else Status.RUNNING)
        left = body["spec"].get("completions", state.succeeded + 1) - state.succeeded
        return msgspec.structs.replace(verdict, fewest_pods=left, started_at=state.start_time)


def pod_set(role: str, job_spec: JsonObject, jobs: int = 1) -> PodSet:
    parallelism: int = job_spec.get("parallelism", 1)
    completions: int = job_spec.get("completions", parallelism)
    return PodSet(role, jobs * min(parallelism, completions), job_spec["template"])
