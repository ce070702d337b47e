"""A fleet of nodes, jobs and pods, decided by a seed."""

import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from cluster.resources import NODES, PODS, JsonObject
from jobs.kinds.pytorch import PYTORCH_JOBS

GPU = "nvidia.com/gpu"
CARDS_PER_NODE = 8
NAMESPACES = [f"team-{number:02}" for number in range(10)]
MODELS = {"NVIDIA-H100-80GB-HBM3": 81559, "NVIDIA-A100-SXM4-80GB": 81920, "NVIDIA-L40S": 46068}
SUBJECTS = [
    "resnet",
    "bert",
    "llama",
    "whisper",
    "unet",
    "clip",
    "vit",
    "dlrm",
    "mamba",
    "diffusion",
]
TASKS = ["pretrain", "finetune", "distill", "eval", "sweep", "ablation"]
SHARES = {"RUNNING": 0.20, "PENDING": 0.03, "FAILED": 0.12, "SUCCEEDED": 0.65}
EPOCH = datetime(2027, 1, 1, tzinfo=UTC)


@dataclass
class FleetJob:
    namespace: str
    name: str
    status: str
    gpus_per_pod: int
    nodes: list[str]  # one per pod; empty names while it waits
    started: datetime


@dataclass
class Fleet:
    """Ten jobs and twenty-five pods for each node."""

    seed: int
    node_count: int
    nodes: list[str] = field(init=False)
    jobs: list[FleetJob] = field(init=False)
    allocated: Counter[str] = field(init=False)

    def __post_init__(self) -> None:
        self.nodes = [f"gpu-{number:04}" for number in range(self.node_count)]
        self.allocated = Counter()
        chance = random.Random(self.seed)
        self.jobs = [self._job(number, chance) for number in range(10 * self.node_count)]

    def small_job(self, name: str, status: str) -> FleetJob:
        """With one pod and no GPU, so that it can be added anywhere."""
        return FleetJob(NAMESPACES[0], name, status, 0, self.nodes[:1], EPOCH)

    def _job(self, number: int, chance: random.Random) -> FleetJob:
        [status] = chance.choices(list(SHARES), list(SHARES.values()))
        gpus = chance.choice([1, 1, 1, 2])
        nodes = [self._place(status, gpus, chance) for _ in range(number % 4 + 1)]
        name = f"{chance.choice(SUBJECTS)}-{chance.choice(TASKS)}-{number}"
        started = EPOCH - timedelta(seconds=chance.randrange(86_400))
        return FleetJob(chance.choice(NAMESPACES), name, status, gpus, nodes, started)

    def _place(self, status: str, gpus: int, chance: random.Random) -> str:
        if status == "PENDING":
            return ""
        node = chance.choice(self.nodes)
        if status == "RUNNING":
            if self.allocated[node] + gpus > CARDS_PER_NODE:
                node = min(self.nodes, key=self.allocated.__getitem__)
            self.allocated[node] += gpus
        return node

    def node_manifests(self) -> Iterator[JsonObject]:
        for number, name in enumerate(self.nodes):
            model = list(MODELS)[number * len(MODELS) // self.node_count]
            labels = {
                "kubernetes.io/hostname": name,
                f"{GPU}.product": model,
                f"{GPU}.count": str(CARDS_PER_NODE),
                f"{GPU}.memory": str(MODELS[model]),
            }
            room = {"cpu": "192", "memory": "2Ti", "pods": "110", GPU: str(CARDS_PER_NODE)}
            status = {
                "capacity": room,
                "allocatable": room,
                "conditions": [{"type": "Ready", "status": "True"}],
            }
            yield NODES.manifest({"name": name, "labels": labels}, status=status)


def job_manifest(job: FleetJob) -> JsonObject:
    template = {"spec": _pod_spec(job)}
    roles = {"Master": {"replicas": 1, "restartPolicy": "Never", "template": template}}
    if len(job.nodes) > 1:
        roles["Worker"] = {**roles["Master"], "replicas": len(job.nodes) - 1}
    story = ["Created"] if job.status == "PENDING" else ["Created", job.status.capitalize()]
    conditions = [
        {"type": name, "status": "True", "lastTransitionTime": _time(job, hours)}
        for hours, name in enumerate(story)
    ]
    return PYTORCH_JOBS.manifest(
        {"name": job.name, "namespace": job.namespace, "labels": _labels(job)},
        spec={"pytorchReplicaSpecs": roles},
        status={"conditions": conditions, "startTime": _time(job)},
    )


def pod_name(job: FleetJob, rank: int) -> str:
    return f"{job.name}-worker-{rank - 1}" if rank else f"{job.name}-master-0"


def pod_manifest(job: FleetJob, uid: str, rank: int) -> JsonObject:
    role, index = pod_name(job, rank).split("-")[-2:]
    labels = {
        **_labels(job),
        "training.kubeflow.org/job-name": job.name,
        "training.kubeflow.org/operator-name": "pytorchjob-controller",
        "training.kubeflow.org/replica-type": role,
        "training.kubeflow.org/replica-index": index,
    }
    owner = {"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob", "name": job.name, "uid": uid}
    metadata = {
        "name": pod_name(job, rank),
        "namespace": job.namespace,
        "labels": labels,
        "ownerReferences": [{**owner, "controller": True}],
    }
    return PODS.manifest(metadata, spec={**_pod_spec(job), "nodeName": job.nodes[rank]})


def pod_status(job: FleetJob) -> JsonObject:
    if job.status == "PENDING":
        message = "0/1000 nodes are available: 1000 Insufficient nvidia.com/gpu."
        waiting = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
        return {"conditions": [{**waiting, "message": message}]}
    state: JsonObject = {"running": {"startedAt": _time(job)}}
    if job.status != "RUNNING":
        code, reason = (1, "Error") if job.status == "FAILED" else (0, "Completed")
        times = {"startedAt": _time(job), "finishedAt": _time(job, 1)}
        state = {"terminated": {"exitCode": code, "reason": reason, **times}}
    container = {"name": "pytorch", "image": "pytorch", "imageID": "", "restartCount": 0}
    steps = ["PodScheduled", "Initialized", "PodReadyToStartContainers", "ContainersReady", "Ready"]
    return {
        "phase": job.status.capitalize(),
        "startTime": _time(job),
        "conditions": [
            {"type": s, "status": "True", "lastTransitionTime": _time(job)} for s in steps
        ],
        "containerStatuses": [{**container, "ready": job.status == "RUNNING", "state": state}],
    }


def _labels(job: FleetJob) -> dict[str, str]:
    return {"app": "pytorchjob", "release": job.name}  # so that Arena lists it too


def _pod_spec(job: FleetJob) -> JsonObject:
    variables = {"MASTER_ADDR": pod_name(job, 0), "MASTER_PORT": "23456", "NCCL_DEBUG": "WARN"}
    container = {
        "name": "pytorch",
        "image": "pytorch/pytorch:2.9.0-cuda12.8-cudnn9-runtime",
        "command": ["sh", "-c", f"torchrun train.py --config configs/{job.name}.yaml"],
        "env": [{"name": name, "value": value} for name, value in variables.items()],
        "resources": {"limits": {GPU: job.gpus_per_pod, "cpu": "8", "memory": "64Gi"}},
    }
    return {"containers": [container], "restartPolicy": "Never"}


def _time(job: FleetJob, hours_later: int = 0) -> str:
    return f"{job.started + timedelta(hours=hours_later):%Y-%m-%dT%H:%M:%SZ}"
