"""Alibaba's TrainingJob, which runs elastic Horovod and DeepSpeed."""

import builtins
from collections.abc import Iterable
from typing import Annotated, Literal

from msgspec.structs import replace

from cluster.resources import JsonObject, Resource
from core.errors import Clash, Refusal
from jobs.kinds import arena, values
from jobs.kinds.base import Change, FormKind, Manifest, PodSet, Site, compact
from jobs.kinds.conditions import STATUS_BY_PHASE, report_of
from jobs.kinds.elastic import BoundedSpec
from jobs.kinds.elastic_training_orders import ScaleOrders, current_workers
from jobs.kinds.options import Role
from jobs.kinds.pods import Pod
from jobs.kinds.spec import LIFETIME, option
from jobs.status import Report, Status

TRAINING_JOBS = Resource("kai.alibabacloud.com", "v1alpha1", "trainingjobs", "TrainingJob")
CONTAINER = "et"
SSH_SECRET = "arena.kubeflow.org/ssh-secret"
SUPERVISOR = "job-supervisor.kube-ai.io"
SSH_AND_SPOT = "SSH and spot"


class TrainingJobSpec(BoundedSpec):
    launcher: Annotated[Role, option("Launcher")] = Role()
    worker: Annotated[Role, option("Workers")] = Role()
    worker_restart_policy: Annotated[
        Literal["Never", "OnFailure", "Always", "ExitCode"] | None,
        option("Restart workers", LIFETIME),
    ] = None
    ssh_secret: Annotated[
        values.ObjectName | None, option("SSH key", SSH_AND_SPOT, suggest="ssh-secrets")
    ] = None
    enable_spot_instance: Annotated[bool, option("Use spot instances", SSH_AND_SPOT)] = False
    max_wait_time: Annotated[
        values.Seconds | None,
        option("Longest wait for spot workers", SSH_AND_SPOT, example="10m"),
    ] = None


class ElasticTrainingSpec(TrainingJobSpec):
    """A launcher runs the command against workers whose number can change."""

    type: Literal["etjob"]


class DeepSpeedSpec(TrainingJobSpec):
    """A launcher runs `deepspeed` against the workers in its host file."""

    type: Literal["deepspeedjob"]


ARENA_FLAGS: dict[str, str | arena.Flag] = {
    "selector": "worker.nodeSelectors",
    "spot-instance": "enableSpotInstance",
    "job-backoff-limit": "retry",
    "job-restart-policy": arena.Flag("restartPolicy"),
}


def _restart_policy_as_retries(options: JsonObject) -> None:
    policy = options.pop("restartPolicy", "")
    if policy == "OnFailure":
        options.setdefault("retry", 6)
    elif policy == "Never":
        options["retry"] = 0
    elif policy:
        raise Refusal("This is Never or OnFailure.", field="restartPolicy")


def _bound_variables(options: JsonObject) -> None:
    arena.set_variables(options, **{name: options[name] for name in ("minWorkers", "maxWorkers")})


class ElasticTraining(FormKind[TrainingJobSpec]):
    type = "etjob"
    title = "Elastic Horovod"
    summary = "A launcher runs your `horovodrun`; /etc/edl/discover_hosts.sh lists the workers."
    operator = "Alibaba's et-operator"
    spec_type: builtins.type[TrainingJobSpec] = ElasticTrainingSpec
    resources = [TRAINING_JOBS]
    scaler = ScaleOrders()
    roles = ["launcher", "worker"]
    role_labels = ["training-job-role"]
    index_labels = ["replica-index"]
    variables: dict[str, str] = {}
    arena_listing = arena.Listing(TRAINING_JOBS, type, type)
    arena_line = arena.training(
        "etjob|et",
        ARENA_FLAGS,
        defaults={"minWorkers": 1, "maxWorkers": 1000},
        steps=[_restart_policy_as_retries, _bound_variables],
    )

    def build(self, spec: TrainingJobSpec, site: Site) -> list[Manifest]:
        spec.forbid(
            "active_deadline_seconds", "ttl_seconds_after_finished", why="TrainingJob lacks this."
        )
        if not spec.enable_spot_instance:
            spec.forbid("max_wait_time", why="This is for spot instances.")
        fewest, most = spec.bounds()
        launcher = Pod(CONTAINER, spec.launcher, self.variables, trains=False)
        worker = Pod(CONTAINER, spec.worker, self.variables, runs_command=False)
        gpus = spec.gpu_count if spec.worker.gpu_count is None else spec.worker.gpu_count
        workers = {
            "replicas": spec.workers,
            "minReplicas": fewest,
            "maxReplicas": most,
            "restartPolicy": spec.worker_restart_policy,
            "template": worker.template(spec, site),
        }
        fields = {
            "restartPolicy": "OnFailure" if spec.retry else "Never",
            "backoffLimit": spec.retry or None,
            "cleanPodPolicy": spec.clean_pod_policy or "Running",
            "slotsPerWorker": gpus or 1,
            "etReplicaSpecs": {
                "launcher": {"replicas": 1, "template": launcher.template(spec, site)},
                "worker": compact(workers),
            },
        }
        job = site.object(TRAINING_JOBS, spec, fields)
        if wishes := compact(
            {
                SSH_SECRET: spec.ssh_secret,
                f"{SUPERVISOR}/spot-instance": "true" if spec.enable_spot_instance else None,
                f"{SUPERVISOR}/max-wait-time": str(spec.max_wait_time or ""),
            }
        ):
            job.body["metadata"].setdefault("annotations", {}).update(wishes)
        return [job]

    def notes(self, site: Site) -> dict[str, str]:
        return {"enableSpotInstance": "Only a cluster with Alibaba's job supervisor acts on this."}

    def pod_sets(self, body: JsonObject) -> list[PodSet]:
        by_kubectl = body["spec"].get("launcherAttachMode") == "kubexec"
        return [
            PodSet(
                name,
                current_workers(body) if name == "worker" else role.get("replicas", 1),
                role["template"],
                by_kubectl and name == "launcher",
                comes_later=name == "launcher",
            )
            for name, role in body["spec"]["etReplicaSpecs"].items()
        ]

    def implied(self, body: JsonObject) -> Iterable[JsonObject]:
        if name := body["metadata"].get("annotations", {}).get(SSH_SECRET):
            yield {"secretName": name}

    def suspension(self, body: JsonObject, site: Site, *, suspended: bool) -> Change:
        raise Clash("The et-operator cannot resume a job that it has suspended.")

    def progress(self, body: JsonObject) -> Report:
        status = body.get("status") or {}
        message = (status.get("conditions") or [{}])[-1].get("message")
        if body["metadata"].get("annotations", {}).get(f"{SUPERVISOR}/job-status") == "timeout":
            message = "It waited too long for spot workers."
        meaning = STATUS_BY_PHASE.get(status.get("phase", ""), Status.PENDING)
        report = report_of(meaning, message, status.get("startTime"), status.get("completionTime"))
        fewest = body["spec"]["etReplicaSpecs"]["worker"].get("minReplicas", 1)
        return replace(report, fewest_pods=1 + fewest)


class DeepSpeed(ElasticTraining):
    type = "deepspeedjob"
    title = "DeepSpeed"
    summary = "A launcher runs your `deepspeed` against the workers, whose image needs sshd."
    spec_type = DeepSpeedSpec
    variables = {"NCCL_ASYNC_ERROR_HANDLING": "1"}
    arena_listing = arena.Listing(TRAINING_JOBS, type, type)
    arena_line = arena.training("deepspeedjob|dp", ARENA_FLAGS, steps=[_restart_policy_as_retries])
