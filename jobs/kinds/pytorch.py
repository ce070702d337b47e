from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import Field

from cluster.resources import JsonObject, Resource
from core.errors import Clash
from jobs.kinds import arena, values
from jobs.kinds import pytorch_v1alpha1 as v1alpha1
from jobs.kinds.base import FormKind, Manifest, PodSet, Site, compact, merged
from jobs.kinds.batch import FEWEST_WORKERS, MOST_WORKERS, OWN_INDEX, host_name, indexed_job
from jobs.kinds.elastic import ELASTIC, ElasticPolicySpec
from jobs.kinds.kubeflow import KubeflowKind
from jobs.kinds.options import ProcessesPerWorker, Workers
from jobs.kinds.pods import Pod, Variables
from jobs.kinds.scaling import NOT_ELASTIC, Resize, Scaler, Scaling, Size
from jobs.kinds.spec import ENVIRONMENT, LIFETIME, option
from jobs.status import Report

PYTORCH_JOBS = Resource("kubeflow.org", "v1", "pytorchjobs", "PyTorchJob")
CONTAINER = "pytorch"  # the operator requires this name
PORT = 29500
ELASTIC_POLICY, NPROC = "spec.elasticPolicy", "spec.nprocPerNode"


class PyTorchSpec(ElasticPolicySpec):
    """Distributed PyTorch. Each worker gets the variables that torchrun and `env://` read."""

    type: Literal["pytorchjob"]
    workers: Annotated[Workers, Field(description="Pods, the master included.")] = 1
    nproc_per_node: ProcessesPerWorker = None
    master_port: Annotated[values.Port | None, option("Master port", ENVIRONMENT)] = None
    rdzv_backend: Annotated[
        Literal["c10d", "etcd", "etcd-v2"], option("Rendezvous backend", ELASTIC)
    ] = "c10d"
    rdzv_host: Annotated[
        values.Host | None, option("Rendezvous host", ELASTIC, example="The first worker")
    ] = None
    termination_rank: Annotated[
        values.Count,
        option("Rank that ends the job", LIFETIME, "For v1alpha1, whose job ends with one pod."),
    ] = 0


class ElasticWorkers(Scaler[Resize]):
    request_type = Resize

    def size(self, body: JsonObject, site: Site) -> Size:
        policy = body["spec"].get("elasticPolicy")
        if not policy or "Worker" not in (roles := body["spec"]["pytorchReplicaSpecs"]):
            raise Clash(NOT_ELASTIC)
        workers = sum(role.get("replicas", 1) for role in roles.values())
        fewest = policy.get("minReplicas") or policy.get("maxReplicas") or workers
        return Size(workers, max(fewest, len(roles)), policy.get("maxReplicas") or fewest)

    def notes(self, body: JsonObject) -> dict[str, str]:
        is_automatic = body["spec"]["elasticPolicy"].get("metrics")
        return {"workers": "It scales by metrics, which may undo this."} if is_automatic else {}

    def scale(self, body: JsonObject, request: Resize, pods: Mapping[str, str]) -> Scaling:
        others = request.workers - ("Master" in body["spec"]["pytorchReplicaSpecs"])
        patch = {"spec": {"pytorchReplicaSpecs": {"Worker": {"replicas": others}}}}
        return Scaling(patch, merged(body, patch))


class PyTorch(KubeflowKind, FormKind[PyTorchSpec]):
    type = "pytorchjob"
    title = "PyTorch"
    summary = "Workers find each other by themselves, with torchrun or without."
    spec_type = PyTorchSpec
    resources = [PYTORCH_JOBS, v1alpha1.RESOURCE]
    optional_fields = [*KubeflowKind.optional_fields, ELASTIC_POLICY, NPROC]
    scaler = ElasticWorkers()
    replica_specs = "pytorchReplicaSpecs"
    role_labels = [*KubeflowKind.role_labels, "pytorch-replica-type", "job_type"]
    index_labels = [*KubeflowKind.index_labels, "pytorch-replica-index", "task_index"]
    arena_listing = arena.Listing(PYTORCH_JOBS, type, "PyTorchJob")
    arena_line = arena.training("pytorchjob|pytorch")

    def build(self, spec: PyTorchSpec, site: Site) -> list[Manifest]:
        policy = spec.elastic_policy("rdzv_backend", "rdzv_host")
        if site.serves(v1alpha1.RESOURCE):
            pod = Pod(CONTAINER, variables=compact({"PET_NPROC_PER_NODE": spec.nproc_per_node}))
            return v1alpha1.build(spec, site, pod, spec.master_port, spec.termination_rank)
        spec.forbid("termination_rank", why="Only PyTorchJob v1alpha1 has a termination policy.")
        if site.serves(PYTORCH_JOBS):
            return self._with_operator(spec, site, policy)
        return _without_operator(spec, site)

    def _with_operator(self, spec: PyTorchSpec, site: Site, policy: JsonObject) -> list[Manifest]:
        if site.lacks(PYTORCH_JOBS, ELASTIC_POLICY):
            spec.forbid("min_workers", "max_workers", why="The installed operator is not elastic.")
        processes: JsonObject = {"nprocPerNode": spec.nproc_per_node}
        variables: Variables = {}
        if site.lacks(PYTORCH_JOBS, NPROC):
            processes, variables = {}, compact({"PET_NPROC_PER_NODE": spec.nproc_per_node})
        pod = Pod(CONTAINER, variables=variables, ports={"pytorchjob-port": spec.master_port})
        masters = 0 if policy else 1  # elastic workers are equals
        roles = {
            "Master": (masters, pod.template(spec, site)),
            "Worker": (spec.workers - masters, pod.template(spec, site)),
        }
        rendezvous = {"rdzvBackend": spec.rdzv_backend, "rdzvHost": spec.rdzv_host}
        if policy:
            policy |= compact({**rendezvous, "rdzvPort": spec.master_port})
        return self.assemble(spec, site, roles, elasticPolicy=policy, **processes)

    def pod_sets(self, body: JsonObject) -> list[PodSet]:
        if v1alpha1.is_one(body):
            return v1alpha1.pod_sets(body)
        policy = body["spec"].get("elasticPolicy", {})
        most = policy.get("maxReplicas", 0) if policy.get("metrics") else 0
        sets = super().pod_sets(body)
        return [each._replace(most=most) if each.role == "worker" else each for each in sets]

    def progress(self, body: JsonObject) -> Report:
        return v1alpha1.progress(body) if v1alpha1.is_one(body) else super().progress(body)


def _without_operator(spec: PyTorchSpec, site: Site) -> list[Manifest]:
    """Sets the variables that the operator would have."""
    spec.forbid("metrics", why="Scaling by metrics needs Kubeflow's training operator.")
    master = host_name(spec, 0)
    port = str(spec.master_port or spec.envs.get("MASTER_PORT", PORT))
    variables: JsonObject = {"PET_NPROC_PER_NODE": spec.nproc_per_node or str(spec.gpu_count or 1)}
    if not spec.is_elastic:
        fixed = {"MASTER_ADDR": master, "MASTER_PORT": port}
        variables |= {**fixed, "WORLD_SIZE": str(spec.workers), "RANK": OWN_INDEX}
        variables |= {f"PET_{name}": value for name, value in fixed.items()}
        variables |= {"PET_NNODES": str(spec.workers), "PET_NODE_RANK": OWN_INDEX}
        return indexed_job(spec, site, Pod(CONTAINER, variables=variables))
    fewest, most = spec.bounds()
    variables |= {
        "PET_NNODES": f"{fewest}:{most}",
        "PET_RDZV_BACKEND": spec.rdzv_backend,
        "PET_RDZV_ENDPOINT": f"{spec.rdzv_host or master}:{port}",
        "PET_RDZV_ID": spec.name,
        # torchrun counts a worker's leaving as a restart, and allows none by default.
        "PET_MAX_RESTARTS": str(100 if spec.max_restarts is None else spec.max_restarts),
    }
    job, service = indexed_job(spec, site, Pod(CONTAINER, variables=variables))
    annotations = job.body["metadata"].setdefault("annotations", {})
    annotations |= {FEWEST_WORKERS: str(fewest), MOST_WORKERS: str(most)}
    return [job, service]
