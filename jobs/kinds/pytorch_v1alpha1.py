"""PyTorchJob's first version, which has a list of replicas, a phase and a state."""

from cluster.resources import JsonObject, Resource
from jobs.kinds.base import Manifest, PodSet, Site
from jobs.kinds.conditions import report_of
from jobs.kinds.elastic import BoundedSpec
from jobs.kinds.pods import Pod
from jobs.status import Report, Status

RESOURCE = Resource("kubeflow.org", "v1alpha1", "pytorchjobs", "PyTorchJob")
PORT = 23456

UNSUPPORTED = (
    *("min_workers", "max_workers", "retry", "active_deadline_seconds"),
    *("ttl_seconds_after_finished", "clean_pod_policy", "gang", "use_eni"),
)


def is_one(body: JsonObject) -> bool:
    return body.get("apiVersion") == RESOURCE.api_version


def build(
    spec: BoundedSpec, site: Site, pod: Pod, port: int | None, last_rank: int
) -> list[Manifest]:
    spec.forbid(*UNSUPPORTED, why="This cluster serves PyTorchJob v1alpha1, which lacks this.")
    if last_rank >= spec.workers:
        spec.refuse("termination_rank", f"The ranks go from 0 to {spec.workers - 1}.")
    replicas = [
        {
            "replicaType": role,
            "replicas": count,
            "masterPort": port or PORT,
            "template": pod.template(spec, site),
        }
        for role, count in [("MASTER", 1), ("WORKER", spec.workers - 1)]
        if count
    ]
    last = {"replicaName": "WORKER" if last_rank else "MASTER", "replicaRank": last_rank}
    fields = {
        "pytorchImage": spec.image,
        "schedulerName": spec.scheduler_name,
        "terminationPolicy": {"master": last},
        "replicaSpecs": replicas,
    }
    return [site.object(RESOURCE, spec, fields)]


def pod_sets(body: JsonObject) -> list[PodSet]:
    return [
        PodSet(each.get("replicaType", "MASTER").lower(), each.get("replicas", 1), each["template"])
        for each in body["spec"]["replicaSpecs"]
    ]


def progress(body: JsonObject) -> Report:
    """Phase Done does not mean success, and state Running is set before there is any pod."""
    status = body.get("status") or {}
    if "Failed" in (status.get("phase"), status.get("state")):
        return report_of(Status.FAILED, status.get("reason"))
    meanings = {"Succeeded": Status.SUCCEEDED, "Running": Status.RUNNING}
    return Report(meanings.get(status.get("state", ""), Status.PENDING), status.get("reason", ""))
