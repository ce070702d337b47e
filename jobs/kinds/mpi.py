import builtins
from collections.abc import Iterable
from typing import Annotated, Literal

from cluster.resources import JsonObject, Resource
from jobs.kinds import arena, values
from jobs.kinds.base import FormKind, Manifest, PodSet, Site
from jobs.kinds.conditions import report_of
from jobs.kinds.kubeflow import KubeflowKind
from jobs.kinds.options import CommandSpec, Role
from jobs.kinds.pods import GPU, Pod
from jobs.kinds.spec import option
from jobs.status import Report, Status

V2BETA1, V1, V1ALPHA1 = (
    Resource("kubeflow.org", version, "mpijobs", "MPIJob")
    for version in ("v2beta1", "v1", "v1alpha1")
)
STATEFUL_SETS = Resource("apps", "v1", "statefulsets", "StatefulSet")
CONTAINER = "mpi"
MPI = "MPI"

STATUS_BY_LAUNCHER = {
    "Active": Status.RUNNING,
    "Succeeded": Status.SUCCEEDED,
    "Failed": Status.FAILED,
}


class LaunchedSpec(CommandSpec):
    launcher: Annotated[Role, option("Launcher")] = Role()
    slots_per_worker: Annotated[
        values.Count | None, option("Slots per worker", MPI, example="One per GPU")
    ] = None
    mpi_implementation: Annotated[
        Literal["OpenMPI", "Intel", "MPICH"], option("Implementation", MPI)
    ] = "OpenMPI"
    ssh_port: Annotated[values.Port | None, option("SSH port", MPI, example="22")] = None
    mounts_on_launcher: Annotated[bool, option("Mount data on the launcher", MPI)] = True
    gpu_topology: Annotated[
        bool,
        option(
            "Place by GPU topology", MPI, "On Alibaba's topology nodes, with the host's network."
        ),
    ] = False


class MpiSpec(LaunchedSpec):
    """A launcher runs the command, such as `mpirun`, against workers that wait for it."""

    type: Literal["mpijob"]


class HorovodSpec(LaunchedSpec):
    """Horovod, run as an MPIJob."""

    type: Literal["horovodjob"]


class Mpi(KubeflowKind, FormKind[LaunchedSpec]):
    type = "mpijob"
    title = "MPI"
    summary = "A launcher runs your `mpirun` against the workers, whose image needs sshd."
    operator = "Kubeflow's MPI operator"
    spec_type: builtins.type[LaunchedSpec] = MpiSpec
    resources = [V2BETA1, V1, V1ALPHA1]
    parts = [STATEFUL_SETS]
    replica_specs = "mpiReplicaSpecs"
    roles = ["launcher", "worker"]
    role_labels = [*KubeflowKind.role_labels, "training.kubeflow.org/job-role", "mpi_role_type"]
    index_labels = [*KubeflowKind.index_labels, "apps.kubernetes.io/pod-index"]
    arena_listing = arena.Listing(V1ALPHA1, type, "MPIJob")
    arena_line = arena.training("mpijob|mpi|mj", defaults={"mountsOnLauncher": False})

    def build(self, spec: LaunchedSpec, site: Site) -> list[Manifest]:
        version = site.version_of(self.resources)
        if version != V2BETA1:
            why = f"This cluster serves MPIJob {version.version}, and this needs v2beta1."
            spec.forbid("mpi_implementation", "ssh_port", why=why)
        if version == V1ALPHA1:
            return _build_v1alpha1(spec, site)
        roles = {
            "Launcher": (1, _launcher(spec, site)),
            "Worker": (spec.workers, _worker(spec, site)),
        }
        [job] = self.assemble(
            spec,
            site,
            roles,
            slotsPerWorker=spec.slots_per_worker or spec.gpu_count or 1,
            mpiImplementation=spec.mpi_implementation if version == V2BETA1 else None,
        )
        if version == V2BETA1:  # its launcher is a Job, which by default runs seven times
            job.body["spec"]["runPolicy"].setdefault("backoffLimit", 0)
        return [job]

    def pod_sets(self, body: JsonObject) -> list[PodSet]:
        spec = body["spec"]
        if body["apiVersion"] != V1ALPHA1.api_version:
            by_kubectl = body["apiVersion"] == V1.api_version  # its launcher reaches workers so
            sets = super().pod_sets(body)
            return [
                each._replace(needs_token=by_kubectl and each.role == "launcher") for each in sets
            ]
        launcher = {"spec": {"containers": [{"resources": spec.get("launcherResources", {})}]}}
        # The operator derives the launcher from this one template too.
        workers = PodSet("worker", spec.get("replicas", 1), spec["template"], needs_token=True)
        return [PodSet("launcher", 1, launcher, comes_later=True), workers]

    def implied(self, body: JsonObject) -> Iterable[JsonObject]:
        for total in ("gpus", "processingUnits"):
            if body["spec"].get(total):
                yield {"unjudgeable": f"spec.{total} in place of replicas and resources"}

    def progress(self, body: JsonObject) -> Report:
        if body["apiVersion"] != V1ALPHA1.api_version:
            return super().progress(body)
        status = body.get("status") or {}
        meaning = STATUS_BY_LAUNCHER.get(status.get("launcherStatus", ""), Status.PENDING)
        return report_of(meaning, "", status.get("startTime"), status.get("completionTime"))


class Horovod(Mpi):
    type = "horovodjob"
    title = "Horovod"
    summary = "Runs as an MPIJob: a launcher runs your `mpirun` against the workers."
    spec_type = HorovodSpec
    arena_line = arena.training("horovodjob|horovod|hj")


def _launcher(spec: LaunchedSpec, site: Site) -> JsonObject:
    if not spec.mounts_on_launcher:
        spec = spec.model_copy(update={"dataset": {}, "data_dirs": []})
    ssh = f"-o ConnectionAttempts=10 -p {spec.ssh_port}"
    variables = {"OMPI_MCA_plm_rsh_args": ssh} if spec.ssh_port else {}
    return Pod(CONTAINER, spec.launcher, variables, trains=False).template(spec, site)


def _worker(spec: LaunchedSpec, site: Site, *, runs_command: bool = False) -> JsonObject:
    if spec.gpu_topology:
        topology = {"gpu-topology": spec.name, "gpu-topology-replica": str(spec.workers)}
        spec = spec.model_copy(update={"use_host_network": True, "labels": spec.labels | topology})
    resource = "aliyun.com/gpu" if spec.gpu_topology else GPU
    template = Pod(CONTAINER, runs_command=runs_command, gpu_resource=resource).template(spec, site)
    if spec.ssh_port:
        sshd = ["/usr/sbin/sshd", "-De", "-p", str(spec.ssh_port)]
        template["spec"]["containers"][0]["command"] = sshd
    return template


def _build_v1alpha1(spec: LaunchedSpec, site: Site) -> list[Manifest]:
    why = "This cluster serves MPIJob v1alpha1, which lacks this."
    spec.forbid(
        "slots_per_worker", "active_deadline_seconds", "ttl_seconds_after_finished", why=why
    )
    for name in ("image", "gpu_count", "node_selectors", "annotations"):
        if getattr(spec.launcher, name):
            spec.refuse(f"launcher.{name}", why)
    template = _worker(spec, site, runs_command=True)
    del template["spec"]["restartPolicy"]  # the workers are a StatefulSet's
    fields = {
        "replicas": spec.workers,
        "backoffLimit": spec.retry,
        "cleanPodPolicy": spec.clean_pod_policy or "Running",
        "mountsOnLauncher": spec.mounts_on_launcher,
        "launcherResources": _launcher(spec, site)["spec"]["containers"][0].get("resources"),
        "template": template,
    }
    return [site.object(V1ALPHA1, spec, fields)]
