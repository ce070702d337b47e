"""Reruns to offer where the cure for a cause is a setting."""

from collections.abc import Iterator
from typing import Any

from cluster.requests import amount
from jobs.diagnosis.answer import Diagnosis, Fix
from jobs.diagnosis.failure import memory_size
from jobs.fit.alternatives import card_memory
from jobs.kinds.options import FiniteSpec, PodOptions
from jobs.kinds.pods import GPU, GPU_MODEL
from nodes.fleet import Fleet

VARIABLES = {
    "gpu-memory": ("PYTORCH_CUDA_ALLOC_CONF", "expandable_segments:True"),
    "cuda": ("CUDA_LAUNCH_BLOCKING", "1"),
    "peer-lost": ("NCCL_DEBUG", "INFO"),
    "crash": ("PYTHONFAULTHANDLER", "1"),
}
RETRIES = 3


def fixes_for(diagnosis: Diagnosis, spec: PodOptions, fleet: Fleet) -> Iterator[Fix]:
    match diagnosis.cause, spec:
        case "host-memory", PodOptions(memory=str(memory)):
            size = memory_size(2 * amount(memory))
            yield Fix(f"{size} of memory", {"memory": size})
        case "shared-memory", _:
            size = memory_size(4 * amount(spec.share_memory))
            yield Fix(f"{size} of shared memory", {"shareMemory": size})
        case "gpu-memory", _ if model := _next_larger_model(spec, diagnosis.node, fleet):
            yield Fix(f"{model} GPUs", {"gpuModel": model})
        case "deadline", FiniteSpec(active_deadline_seconds=int(seconds)):
            yield Fix("twice the time limit", {"activeDeadlineSeconds": 2 * seconds})
        case "preempted" | "evicted" | "node-lost", FiniteSpec(retry=0):
            yield Fix(f"{RETRIES} retries", {"retry": RETRIES})
    name, value = VARIABLES.get(diagnosis.cause, ("", ""))
    if name and name not in spec.envs:
        changes: dict[str, Any] = {"envs": {name: value}}
        yield Fix(f"{name}={value}", changes)


def _next_larger_model(spec: PodOptions, node_name: str, fleet: Fleet) -> str:
    node = fleet.by_name.get(node_name)
    had = card_memory(node.room) if node and spec.gpu_count else 0
    larger = [
        (card_memory(room), room.labels.get(GPU_MODEL, ""))
        for room in fleet.rooms
        if 0 < had < card_memory(room) / 1.1  # not the same size, counted differently
        and room.total.get(GPU, 0) >= spec.gpu_count
        and spec.node_selectors.items() <= room.labels.items()
    ]
    return min(larger, default=(0, ""))[1]
