import re
from collections.abc import Iterable
from copy import deepcopy
from typing import Annotated, Literal

from msgspec.structs import replace

from cluster.resources import JsonObject, Resource
from core.errors import Clash
from jobs.kinds import arena, values
from jobs.kinds.base import (
    SUSPEND,
    UNBOUNDED,
    Change,
    FormKind,
    Manifest,
    PodSet,
    Site,
    compact,
)
from jobs.kinds.conditions import report_of
from jobs.kinds.elastic import BoundedSpec
from jobs.kinds.equipment import BLINDFOLD
from jobs.kinds.options import PodCount, Role
from jobs.kinds.pods import Pod
from jobs.kinds.spec import Options, option
from jobs.status import Report, Status

RAY_JOBS = Resource("ray.io", "v1", "rayjobs", "RayJob")
RAY_CLUSTERS = Resource("ray.io", "v1", "rayclusters", "RayCluster")
NAME_LIMIT = values.SHORTEST_NAME_LIMIT
RAY = "Ray"

# KubeRay pastes the entry point into the submitter's own script, and Ray quotes its words anew.
# So a command that is more than plain words goes to the head in a variable.
PLAIN_WORDS = re.compile(r"[\w@%+=:,./ -]+")
COMMAND = "GPUDECK_COMMAND"
RUN_COMMAND = f"""python3 -c "import os; os.execlp('sh', 'sh', '-c', os.environ['{COMMAND}'])\""""

STATUS_BY_DEPLOYMENT = {
    **dict.fromkeys(("Running", "Suspending"), Status.RUNNING),
    **dict.fromkeys(("Failed", "ValidationFailed"), Status.FAILED),
    "Retrying": Status.RESTARTING,
    "Suspended": Status.SUSPENDED,
}
STATUS_WHEN_COMPLETE = {"FAILED": Status.FAILED, "STOPPED": Status.STOPPED}


class RayAutoscaler(Options):
    enabled: Annotated[bool, option("Scale the workers by demand")] = False
    upscaling_mode: Annotated[
        Literal["Default", "Conservative", "Aggressive"] | None, option("Upscaling")
    ] = None
    idle_timeout_seconds: Annotated[
        values.Seconds | None, option("Remove a worker idle for", example="60s")
    ] = None
    cpu: Annotated[values.Cores | None, option("CPU cores")] = None
    memory: Annotated[values.Bytes | None, option("Memory")] = None
    image: Annotated[values.Image | None, option("Image", example="The head's")] = None
    image_pull_policy: Annotated[
        Literal["Always", "IfNotPresent", "Never"] | None, option("Image pull policy")
    ] = None


class RaySpec(BoundedSpec):
    """A Ray job on a Ray cluster of its own. The command is the job's entry point."""

    type: Literal["rayjob"]
    workers: Annotated[PodCount, option("Workers", about="The head is not one of them.")] = 1
    ray_version: Annotated[values.Word | None, option("Ray version", RAY)] = None
    num_of_hosts: Annotated[PodCount, option("Hosts per worker", RAY)] = 1
    head_service_type: Annotated[
        Literal["ClusterIP", "NodePort", "LoadBalancer"], option("Head's Service", RAY)
    ] = "ClusterIP"
    pre_stop_command: Annotated[values.Word, option("Before a pod stops", RAY)] = "ray stop"
    shutdown_after_job_finishes: Annotated[bool, option("Shut down at the end", RAY)] = True
    suspend: Annotated[bool, option("Start suspended", RAY)] = False
    head: Annotated[Role, option("Head")] = Role()
    worker: Annotated[Role, option("Workers")] = Role()
    autoscaler: Annotated[RayAutoscaler, option("Autoscaler")] = RayAutoscaler()


def _role_image_for_all(options: JsonObject) -> None:
    if "head.image" in options and "worker.image" in options:
        options.setdefault("image", options["head.image"])


class Ray(FormKind[RaySpec]):
    type = "rayjob"
    title = "Ray"
    summary = "Starts a head and workers, runs your command on them, and shuts them down."
    operator = "KubeRay"
    spec_type = RaySpec
    resources = [RAY_JOBS]
    parts = [RAY_CLUSTERS]
    suspend_field = SUSPEND
    why_fixed = "A Ray job is resized by its own autoscaler."
    roles = ["submitter", "head", "worker"]  # the submitter carries the output
    unlabelled_role = "submitter"
    role_labels = ["ray.io/node-type"]
    arena_listing = arena.Listing(RAY_JOBS, type, "RayJob")
    arena_line = arena.training(
        "rayjob|rj",
        flags={
            "worker-replicas": "workers",
            "worker-min-replicas": "minWorkers",
            "worker-max-replicas": "maxWorkers",
            "worker-num-of-hosts": "numOfHosts",
            "enable-autoscaling": "autoscaler.enabled",
            "shutdown-after-finished": "shutdownAfterJobFinishes",
        },
        steps=[_role_image_for_all],
    )

    def build(self, spec: RaySpec, site: Site) -> list[Manifest]:
        _check(spec)
        fewest, most = spec.bounds()
        carried = {} if PLAIN_WORDS.fullmatch(spec.command) else {COMMAND: spec.command}
        head = {
            "serviceType": spec.head_service_type,
            "rayStartParams": {"dashboard-host": "0.0.0.0"},
            "template": _template(
                spec, site, Pod("ray-head", spec.head, carried, trains=False, runs_command=False)
            ),
        }
        workers = {
            "groupName": "workers",
            "replicas": spec.workers,
            "minReplicas": fewest,
            "maxReplicas": most,
            "numOfHosts": spec.num_of_hosts,
            "rayStartParams": {},
            "template": _template(spec, site, Pod("ray-worker", spec.worker, runs_command=False)),
        }
        cluster = {
            "rayVersion": spec.ray_version,
            "enableInTreeAutoscaling": spec.autoscaler.enabled or None,
            "autoscalerOptions": _autoscaler(spec.autoscaler),
            "headGroupSpec": head,
            "workerGroupSpecs": [workers],
        }
        fields = {
            "entrypoint": RUN_COMMAND if carried else spec.command,
            "shutdownAfterJobFinishes": spec.shutdown_after_job_finishes,
            "suspend": spec.suspend or None,
            "backoffLimit": spec.retry or None,
            "activeDeadlineSeconds": spec.active_deadline_seconds,
            "ttlSecondsAfterFinished": spec.ttl_seconds_after_finished,
            "rayClusterSpec": compact(cluster),
        }
        return [site.object(RAY_JOBS, spec, fields)]

    def notes(self, site: Site) -> dict[str, str]:
        return {"ttlSecondsAfterFinished": "For Ray, this is how long its pods outlast the job."}

    def pod_sets(self, body: JsonObject) -> list[PodSet]:
        spec, sets = body["spec"], []
        if submitter := spec.get("submitterPodTemplate"):
            sets.append(PodSet("submitter", 1, submitter))
        if cluster := spec.get("rayClusterSpec"):
            scales = cluster.get("enableInTreeAutoscaling", False)
            sets.append(PodSet("head", 1, cluster["headGroupSpec"]["template"], needs_token=scales))
            sets += [
                PodSet(
                    "worker",
                    max(group.get("replicas", 0), group.get("minReplicas", 0)) * hosts,
                    group["template"],
                    most=group.get("maxReplicas", UNBOUNDED) * hosts if scales else 0,
                )
                for group in cluster.get("workerGroupSpecs", [])
                for hosts in [max(group.get("numOfHosts", 1), 1)]
            ]
        return sets

    def hide_cards(self, body: JsonObject) -> None:
        spec = body["spec"]
        group = spec.get("rayClusterSpec", {}).get("headGroupSpec", {})
        head = group.get("template", {}).get("spec", {})
        if head.get("containers") and spec.get("submissionMode", "K8sJobMode") == "K8sJobMode":
            spec.setdefault("submitterPodTemplate", _submitter(head))

    def implied(self, body: JsonObject) -> Iterable[JsonObject]:
        if body["spec"].get("clusterSelector"):
            yield {"unjudgeable": "an existing Ray cluster"}
        if body["spec"].get("rayClusterSpec", {}).get("enableInTreeAutoscaling"):
            yield {"serviceAccountToken": True}  # with which the head may rewrite its pod templates

    def suspension(self, body: JsonObject, site: Site, *, suspended: bool) -> Change:
        if body["spec"].get("clusterSelector") or not body["spec"].get("shutdownAfterJobFinishes"):
            raise Clash("KubeRay suspends only jobs that shut down a Ray cluster of their own.")
        return super().suspension(body, site, suspended=suspended)

    def progress(self, body: JsonObject) -> Report:
        status = body.get("status") or {}
        deployment = status.get("jobDeploymentStatus", "")
        meaning = STATUS_BY_DEPLOYMENT.get(deployment, Status.PENDING)
        if deployment == "Complete":
            meaning = STATUS_WHEN_COMPLETE.get(status.get("jobStatus", ""), Status.SUCCEEDED)
        report = report_of(
            meaning, status.get("message"), status.get("startTime"), status.get("endTime")
        )
        return replace(report, fewest_pods=1)


def _check(spec: RaySpec) -> None:
    if len(spec.name) > NAME_LIMIT:
        spec.refuse("name", f"A Ray job's name has at most {NAME_LIMIT} characters.")
    spec.forbid("shell", "clean_pod_policy", why="A RayJob lacks this.")
    if spec.autoscaler.chosen() and not spec.autoscaler.enabled:
        spec.refuse("autoscaler.enabled", "The autoscaler has settings but is off.")
    if not spec.shutdown_after_job_finishes:
        why = "KubeRay allows this only for a job that shuts down at the end."
        spec.forbid("suspend", "ttl_seconds_after_finished", why=why)


def _template(spec: RaySpec, site: Site, pod: Pod) -> JsonObject:
    template = pod.template(spec, site)
    stop = {"exec": {"command": ["sh", "-c", spec.pre_stop_command]}}
    template["spec"]["containers"][0]["lifecycle"] = {"preStop": stop}
    return template


def _submitter(head: JsonObject) -> JsonObject:
    """As KubeRay would make it up, and able to pull the head's image, which it runs."""
    container = {
        "name": "ray-job-submitter",
        "image": head["containers"][0].get("image", ""),
        "resources": {
            "requests": {"cpu": "500m", "memory": "200Mi"},
            "limits": {"cpu": "1", "memory": "1Gi"},
        },
    }
    BLINDFOLD.set_variables(container)
    pod = {"containers": [container], "imagePullSecrets": deepcopy(head.get("imagePullSecrets"))}
    return {"spec": compact({**pod, "restartPolicy": "Never"})}


def _autoscaler(options: RayAutoscaler) -> JsonObject:
    amounts = compact({"cpu": options.cpu, "memory": options.memory})
    same = options.model_dump(exclude={"enabled", "cpu", "memory"})
    return compact({**same, "resources": compact({"requests": amounts, "limits": amounts})})
