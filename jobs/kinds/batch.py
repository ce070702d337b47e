"""Kubernetes' own Job, on which other kinds also run where their operator is absent."""

from collections.abc import Mapping
from typing import Literal

from msgspec.structs import replace

from cluster.resources import SERVICES, JsonObject, Resource
from core.errors import Clash
from jobs.kinds.base import SUSPEND, FormKind, Manifest, PodSet, Site, merged
from jobs.kinds.conditions import by_conditions
from jobs.kinds.options import CommandSpec
from jobs.kinds.pods import Pod, PodField
from jobs.kinds.scaling import NOT_ELASTIC, Resize, Scaler, Scaling, Size
from jobs.status import Report, Status

JOBS = Resource("batch", "v1", "jobs", "Job")
INDEX = "batch.kubernetes.io/job-completion-index"
OWN_INDEX = PodField(f"metadata.annotations['{INDEX}']")

# Annotations of a Job whose workers cope with a change in their number
FEWEST_WORKERS = "gpudeck.io/min-workers"
MOST_WORKERS = "gpudeck.io/max-workers"

STATUS_BY_CONDITION = {
    "Failed": Status.FAILED,
    "FailureTarget": Status.FAILED,
    "Complete": Status.SUCCEEDED,
    "Suspended": Status.SUSPENDED,
}


def host_name(spec: CommandSpec, index: int) -> str:
    return f"{spec.name}-{index}.{spec.name}"


def indexed_job(spec: CommandSpec, site: Site, pod: Pod, **fields: object) -> list[Manifest]:
    """A group of equal pods that find each other by `host_name`."""
    if spec.clean_pod_policy not in (None, "Running"):
        why = "With no operator, running pods are deleted at the end and finished ones stay."
        spec.refuse("clean_pod_policy", why)
    template = pod.template(spec, site)
    # Service links would turn a Service named "master" into a false MASTER_PORT.
    template["spec"] |= {"subdomain": spec.name, "enableServiceLinks": False}
    job = {
        "completionMode": "Indexed",
        "completions": spec.workers,
        "parallelism": spec.workers,
        "backoffLimit": spec.retry,
        "activeDeadlineSeconds": spec.active_deadline_seconds,
        "ttlSecondsAfterFinished": spec.ttl_seconds_after_finished,
        **fields,
        "template": template,
    }
    service = {"clusterIP": "None", "publishNotReadyAddresses": True, "selector": dict(site.labels)}
    return [site.object(JOBS, spec, job), site.object(SERVICES, spec, service)]


def pod_set(role: str, job_spec: JsonObject, jobs: int = 1) -> PodSet:
    parallelism: int = job_spec.get("parallelism", 1)
    completions: int = job_spec.get("completions", parallelism)
    return PodSet(role, jobs * min(parallelism, completions), job_spec["template"])


class Indexes(Scaler[Resize]):
    request_type = Resize

    def size(self, body: JsonObject, site: Site) -> Size:
        said = body["metadata"].get("annotations", {})
        bounds = [said.get(key, "") for key in (FEWEST_WORKERS, MOST_WORKERS)]
        if not all(map(str.isdecimal, bounds)) or body["spec"].get("completionMode") != "Indexed":
            raise Clash(NOT_ELASTIC)
        return Size(body["spec"]["parallelism"], *map(int, bounds))

    def scale(self, body: JsonObject, request: Resize, pods: Mapping[str, str]) -> Scaling:
        patch = {"spec": {"completions": request.workers, "parallelism": request.workers}}
        return Scaling(patch, merged(body, patch))


class PlainJobSpec(CommandSpec):
    """A command with no framework. Each worker gets RANK and WORLD_SIZE."""

    type: Literal["job"]


class PlainJob(FormKind[PlainJobSpec]):
    type = "job"
    title = "Command"
    summary = "Any command, in one pod or several."
    operator = "Kubernetes' Job controller"
    spec_type = PlainJobSpec
    resources = [JOBS]
    index_labels = [INDEX]
    suspend_field = SUSPEND
    scaler = Indexes()

    def build(self, spec: PlainJobSpec, site: Site) -> list[Manifest]:
        pod = Pod("main", variables={"RANK": OWN_INDEX, "WORLD_SIZE": str(spec.workers)})
        job, service = indexed_job(spec, site, pod)
        return [job, service] if spec.workers > 1 else [job]

    def pod_sets(self, body: JsonObject) -> list[PodSet]:
        return [pod_set("worker", body["spec"])]

    def forget_generated(self, body: JsonObject) -> None:
        # A selector of the author's choosing could also adopt the pods of another job.
        for field in ("selector", "manualSelector"):
            body["spec"].pop(field, None)

    def progress(self, body: JsonObject) -> Report:
        status = body.get("status", {})
        uncounted = status.get("uncountedTerminatedPods", {}).get("succeeded", [])
        done = status.get("succeeded", 0) + len(uncounted)
        left = body["spec"].get("completions", done + 1) - done
        fewest = body.get("metadata", {}).get("annotations", {}).get(FEWEST_WORKERS, left)
        needed = min(left, int(fewest), body["spec"].get("parallelism", 1))
        awaits_replacement = status.get("failed") and status.get("active", 0) < needed
        # A Job has no condition for running.
        otherwise = Status.RESTARTING if awaits_replacement else Status.RUNNING
        report = by_conditions(status, STATUS_BY_CONDITION, otherwise)
        return replace(report, fewest_pods=needed)
