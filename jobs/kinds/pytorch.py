from typing import Literal

from pydantic import Field

from cluster.resources import Resource
from jobs.kinds import values
from jobs.kinds.base import Manifest, Site
from jobs.kinds.batch import OWN_INDEX, host_name, indexed_job
from jobs.kinds.kubeflow import KubeflowKind, replicas
from jobs.kinds.spec import MOST_WORKERS, CommandSpec
from jobs.kinds.templates import Variables, pod_template

PYTORCH_JOBS = Resource("kubeflow.org", "v1", "pytorchjobs", "PyTorchJob")
CONTAINER = "pytorch"  # the operator requires this name
PORT = "29500"


class PyTorchSpec(CommandSpec):
    """Distributed PyTorch. Each worker gets the variables that torchrun and `env://` read."""

    type: Literal["pytorchjob"]
    workers: values.Count = Field(
        1, ge=1, le=MOST_WORKERS, title="Workers", description="Pods, the master included."
    )


class PyTorch(KubeflowKind[PyTorchSpec]):
    type = "pytorchjob"
    title = "PyTorch"
    summary = "Workers find each other by themselves, with torchrun or without."
    spec_type = PyTorchSpec
    resources = [PYTORCH_JOBS]
    replica_specs = "pytorchReplicaSpecs"
    roles = ("master", "worker")

    def build(self, spec: PyTorchSpec, site: Site) -> list[Manifest]:
        if not site.serves(PYTORCH_JOBS):
            return indexed_job(spec, site, CONTAINER, _rendezvous(spec))
        template = pod_template(spec, site, CONTAINER, {})
        roles = {"Master": replicas(1, template)}
        if spec.workers > 1:
            roles["Worker"] = replicas(spec.workers - 1, template)
        body = PYTORCH_JOBS.manifest(site.metadata(spec), spec={self.replica_specs: roles})
        return [Manifest(PYTORCH_JOBS, body)]


def _rendezvous(spec: PyTorchSpec) -> Variables:
    """What the operator would have set."""
    master = host_name(spec, 0)
    port = spec.envs.get("MASTER_PORT", PORT)
    return {
        "MASTER_ADDR": master,
        "MASTER_PORT": port,
        "WORLD_SIZE": str(spec.workers),
        "RANK": OWN_INDEX,
        "PET_MASTER_ADDR": master,
        "PET_MASTER_PORT": port,
        "PET_NNODES": str(spec.workers),
        "PET_NPROC_PER_NODE": str(spec.gpu_count or 1),
        "PET_NODE_RANK": OWN_INDEX,
    }
