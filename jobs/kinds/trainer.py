"""Kubeflow Trainer's TrainJob, and the JobSet that it runs on."""

from typing import Annotated, Literal

from msgspec.structs import replace

from cluster.resources import JsonObject, Resource
from jobs.kinds import batch, options, values
from jobs.kinds.base import SUSPEND, FormKind, Kind, Manifest, PodSet, Site, compact, literal
from jobs.kinds.conditions import by_conditions
from jobs.kinds.equipment import BLINDFOLD, Equipment
from jobs.kinds.pods import GPU, environment
from jobs.kinds.spec import DATA, RESOURCES, JobSpec, option
from jobs.status import Report, Status

TRAIN_JOBS, CLUSTER_RUNTIMES, RUNTIMES = (
    Resource("trainer.kubeflow.org", "v1alpha1", f"{kind.lower()}s", kind)
    for kind in ("TrainJob", "ClusterTrainingRuntime", "TrainingRuntime")
)
JOB_SETS = Resource("jobset.x-k8s.io", "v1alpha2", "jobsets", "JobSet")
DEADLINE = "spec.activeDeadlineSeconds"

# Neither has a condition for running.
STATUS_BY_CONDITION = {
    "Failed": Status.FAILED,
    "Complete": Status.SUCCEEDED,
    "Completed": Status.SUCCEEDED,
    "Suspended": Status.SUSPENDED,
    "RestartingJobSet": Status.RESTARTING,
}


class JobSet(Kind):
    type = "jobset"
    title = "JobSet"
    operator = "the JobSet controller"
    resources = [JOB_SETS]
    suspend_field = SUSPEND
    roles = ["launcher", "leader", "driver", "node"]
    role_labels = ["jobset.sigs.k8s.io/replicatedjob-name"]
    index_labels = [batch.INDEX, "jobset.sigs.k8s.io/job-index"]

    def pod_sets(self, body: JsonObject) -> list[PodSet]:
        return [
            batch.pod_set(jobs["name"], jobs["template"]["spec"], jobs.get("replicas", 1))
            for jobs in body["spec"]["replicatedJobs"]
        ]

    def progress(self, body: JsonObject) -> Report:
        report = by_conditions(body.get("status"), STATUS_BY_CONDITION, Status.RUNNING)
        return replace(report, fewest_pods=1)  # its Jobs may run one after another


class TrainJobSpec(JobSpec):
    """A TrainJob. Its runtime holds the pod template, and supplies what is left empty here."""

    type: Literal["trainjob"]
    runtime: Annotated[values.ObjectName, option("Runtime", suggest="training-runtimes")]
    runtime_kind: Annotated[
        Literal["ClusterTrainingRuntime", "TrainingRuntime"], option("Kind of runtime")
    ] = "ClusterTrainingRuntime"
    image: Annotated[values.Image | None, option("Image", example="The runtime's", wide=True)] = (
        None
    )
    command: Annotated[values.Command | None, option("Command", example="The runtime's")] = None
    gpu_count: options.Gpus = 0
    workers: options.Workers = 1
    envs: options.Envs = {}
    secret_envs: options.SecretEnvs = {}
    cpu: options.Cpu = None
    memory: options.Memory = None
    nproc_per_node: Annotated[
        values.Count | None, option("Processes per worker", RESOURCES, example="One per GPU")
    ] = None
    dataset_uri: Annotated[
        values.Uri | None, option("Dataset to fetch", DATA, example="hf://…")
    ] = None
    model_uri: Annotated[values.Uri | None, option("Model to fetch", DATA, example="s3://…")] = None
    active_deadline_seconds: options.Deadline = None


class TrainJob(JobSet, FormKind[TrainJobSpec]):
    type = "trainjob"
    title = "Kubeflow TrainJob"
    summary = "Runs on one of the training runtimes that the cluster's admins have set up."
    operator = "Kubeflow Trainer"
    spec_type = TrainJobSpec
    resources = [TRAIN_JOBS]
    optional_fields = [DEADLINE]

    def build(self, spec: TrainJobSpec, site: Site) -> list[Manifest]:
        if site.lacks(TRAIN_JOBS, DEADLINE):
            spec.forbid("active_deadline_seconds", why="The installed Trainer lacks this.")
        # Even at 0, or the runtime's GPUs would be used, and no quota would count them.
        amounts = compact({GPU: spec.gpu_count, "cpu": spec.cpu, "memory": spec.memory})
        trainer = {
            "image": spec.image,
            "command": spec.command and ["sh", "-c", literal(spec.command)],
            "env": environment(spec.envs, spec.secret_envs),
            "numNodes": spec.workers,
            "numProcPerNode": spec.nproc_per_node,
            "resourcesPerNode": compact({"requests": amounts, "limits": amounts}),
        }
        sources = compact({"dataset": spec.dataset_uri, "model": spec.model_uri})
        fields = {
            "runtimeRef": {"name": spec.runtime, "kind": spec.runtime_kind},
            "trainer": compact(trainer),
            "initializer": {step: {"storageUri": uri} for step, uri in sources.items()},
            "activeDeadlineSeconds": spec.active_deadline_seconds,
        }
        return [site.object(TRAIN_JOBS, spec, fields)]

    def pod_sets(self, body: JsonObject) -> list[PodSet]:
        trainer = body["spec"].get("trainer", {})
        container = {"resources": trainer.get("resourcesPerNode", {})}
        return [PodSet("node", trainer.get("numNodes", 1), {"spec": {"containers": [container]}})]

    def pod_metadata(self, body: JsonObject, site: Site) -> list[JsonObject]:
        return []  # the runtime holds the template

    def equip(self, body: JsonObject, equipment: Equipment) -> bool:
        trainer = body["spec"].get("trainer", {})
        if not equipment.is_for(trainer.get("resourcesPerNode", {})):
            return False
        equipment.set_variables(trainer)
        if equipment.volumes:  # they can only be patched into the runtime's template
            container = {"name": "node"}
            pod = {"containers": [container]}
            equipment.mount(container, pod)
            nodes = {"name": "node", "template": {"spec": {"template": {"spec": pod}}}}
            patch = {
                "manager": f"gpudeck.io/{equipment.volumes[0]['name']}",
                "trainingRuntimeSpec": {"template": {"spec": {"replicatedJobs": [nodes]}}},
            }
            body["spec"].setdefault("runtimePatches", []).append(patch)
        return True

    def hide_cards(self, body: JsonObject) -> None:
        if body["spec"].get("trainer", {}).get("resourcesPerNode"):  # or else the runtime asks
            self.equip(body, BLINDFOLD)

    def progress(self, body: JsonObject) -> Report:
        return replace(super().progress(body), fewest_pods=None)
