"""The fleet's cards as dcgm-exporter reports them through the GPU Operator's ServiceMonitor."""

import random
from collections import defaultdict
from uuid import UUID

from benchmarks.fleet import CARDS_PER_NODE, GPU, Fleet, pod_name

IDLE_SHARE = 0.08


def exposition(fleet: Fleet) -> str:
    chance = random.Random(fleet.seed)
    held = defaultdict(list)
    for job in fleet.jobs:
        if job.status == "RUNNING":
            load = 0 if chance.random() < IDLE_SHARE else chance.randrange(35, 100)
            for rank, node in enumerate(job.nodes):
                workload = {
                    "exported_namespace": job.namespace,
                    "exported_pod": pod_name(job, rank),
                }
                held[node] += [(workload, load)] * job.gpus_per_pod
    lines = defaultdict(list)
    for node in fleet.node_manifests():
        name, described = node["metadata"]["name"], node["metadata"]["labels"]
        memory = int(described[f"{GPU}.memory"])
        for card, (workload, load) in enumerate(
            (held[name] + [({}, 0)] * CARDS_PER_NODE)[:CARDS_PER_NODE]
        ):
            labels = {
                "gpu": card,
                "UUID": f"GPU-{UUID(int=chance.getrandbits(128))}",
                "pci_bus_id": f"00000000:{card:02}:00.0",
                "device": f"nvidia{card}",
                "modelName": described[f"{GPU}.product"].replace("-", " "),
                "Hostname": name,
                "DCGM_FI_DRIVER_VERSION": "580.105.08",
                "namespace": "gpu-operator",
                "pod": f"nvidia-dcgm-exporter-{name}",
                "container": "nvidia-dcgm-exporter",
                "service": "nvidia-dcgm-exporter",
                **workload,
            }
            text = ",".join(f'{key}="{value}"' for key, value in labels.items())
            used = int(memory * chance.uniform(0.3, 0.95)) if workload else 0
            readings = {
                "GPU_UTIL": load,
                "FB_USED": used,
                "FB_FREE": memory - used,
                "FB_RESERVED": 0,
                "GPU_TEMP": 30 + load // 2,
                "POWER_USAGE": 70 + 5.5 * load,
                "XID_ERRORS": 0,
            }
            for metric, value in readings.items():
                lines[metric].append(f"DCGM_FI_DEV_{metric}{{{text}}} {value}\n")
    return "".join(line for family in lines.values() for line in family)
