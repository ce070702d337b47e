"""The simulated nodes: what each one advertises, and the devices behind that."""

import json
from dataclasses import dataclass, field
from typing import Any
from uuid import NAMESPACE_DNS, uuid5

Json = dict[str, Any]

GPU = "nvidia.com/gpu"
TIME_SLICE = "nvidia.com/gpu.shared"
SHARE_MEMORY = "aliyun.com/gpu-mem"
SHARE_CORES = "aliyun.com/gpu-core.percentage"
TOPOLOGY_GPU = "aliyun.com/gpu"
MIG = "nvidia.com/mig-"

DRIVER = "580.105.08"
MIG_MEMORY = {"1g.10gb": 9984, "2g.20gb": 20096, "3g.40gb": 40320}
MIG_LAYOUT = {2: "3g.40gb", 3: "2g.20gb", 9: "1g.10gb", 10: "1g.10gb"}  # by instance ID


@dataclass(frozen=True)
class Model:
    name: str
    family: str
    memory: int  # MiB
    watts: int


H100 = Model("NVIDIA H100 80GB HBM3", "hopper", 81559, 700)
A100 = Model("NVIDIA A100-SXM4-80GB", "ampere", 81920, 400)
L40S = Model("NVIDIA L40S", "ada-lovelace", 46068, 350)
L4 = Model("NVIDIA L4", "ada-lovelace", 23034, 72)
A10 = Model("NVIDIA A10", "ampere", 23028, 150)
V100 = Model("Tesla V100-SXM2-32GB", "volta", 32768, 300)
V100_16 = Model("Tesla V100-SXM2-16GB", "volta", 16384, 300)
T4 = Model("Tesla T4", "turing", 15360, 70)


@dataclass(frozen=True)
class Device:
    """A card or a MIG instance, advertised as `units` of `resource`."""

    node: str
    card: int
    model: Model
    resource: str = GPU
    units: int = 1
    healthy: bool = True
    instance: int | None = None

    @property
    def uuid(self) -> str:
        return f"GPU-{uuid5(NAMESPACE_DNS, f'{self.card}.{self.node}')}"

    @property
    def profile(self) -> str | None:
        return None if self.instance is None else MIG_LAYOUT[self.instance]

    @property
    def memory(self) -> int:
        return MIG_MEMORY[self.profile] if self.profile else self.model.memory


@dataclass(frozen=True)
class Node:
    name: str
    pool: str
    devices: list[Device] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)
    resources: dict[str, int] = field(default_factory=dict)

    def manifest(self) -> Json:
        # Ordinary jobs go to these only when nothing else fits; jobs meant for them need no
        # toleration.
        special = any(device.resource != GPU or not device.healthy for device in self.devices)
        taint = {"key": "sandbox/special", "value": self.pool, "effect": "PreferNoSchedule"}
        labels = {
            "kubernetes.io/hostname": self.name,
            "kubernetes.io/os": "linux",
            "kubernetes.io/arch": "amd64",
            "node-role.kubernetes.io/worker": "",
            "karpenter.sh/nodepool": self.pool,
        }
        return {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": self.name, "labels": labels | self.labels},
            "spec": {"taints": [taint]} if special else {},
        }

    def quantities(self, *, healthy_only: bool) -> dict[str, str]:
        units = dict(self.resources)
        for device in self.devices:
            if device.healthy or not healthy_only:
                units[device.resource] = units.get(device.resource, 0) + device.units
        base = {"cpu": "192", "memory": "2Ti", "ephemeral-storage": "8Ti", "pods": "110"}
        return base | {resource: str(count) for resource, count in units.items()}


def _discovery_labels(model: Model, cards: int, more: Json | None = None) -> dict[str, str]:
    labels = {
        "cuda.driver-version.full": DRIVER,
        "gpu.count": cards,
        "gpu.family": model.family,
        "gpu.memory": model.memory,
        "gpu.present": "true",
        "gpu.product": model.name.replace(" ", "-"),
        "gpu.replicas": 1,
        "gpu.sharing-strategy": "none",
        "mig.strategy": "single",
    } | (more or {})
    return {f"nvidia.com/{name}": str(value) for name, value in labels.items()}


def _alibaba_labels(model: Model, cards: int, schedule: str) -> dict[str, str]:
    return {
        "ack.node.gpu.schedule": schedule,
        "aliyun.accelerator/nvidia_count": str(cards),
        "aliyun.accelerator/nvidia_mem": f"{model.memory}MiB",
        "aliyun.accelerator/nvidia_name": model.name.replace(" ", "-"),
    }


def _plain(name: str, pool: str, model: Model, cards: int, broken: tuple[int, ...] = ()) -> Node:
    devices = [Device(name, card, model, healthy=card not in broken) for card in range(cards)]
    return Node(name, pool, devices, _discovery_labels(model, cards))


def _time_sliced(name: str, model: Model, cards: int, replicas: int) -> Node:
    devices = [Device(name, card, model, TIME_SLICE, replicas) for card in range(cards)]
    sharing = {"gpu.replicas": replicas, "gpu.sharing-strategy": "time-slicing"}
    return Node(name, "shared", devices, _discovery_labels(model, cards, sharing), {GPU: 0})


def _mig(name: str, model: Model, cards: int) -> Node:
    devices = [
        Device(name, card, model, MIG + profile, instance=instance)
        for card in range(cards)
        for instance, profile in MIG_LAYOUT.items()
    ]
    labels: Json = {"gpu.replicas": 0, "mig.strategy": "mixed", "mig.config": "all-balanced"}
    for profile, memory in MIG_MEMORY.items():
        labels |= {
            f"mig-{profile}.count": sum(device.profile == profile for device in devices),
            f"mig-{profile}.memory": memory,
            f"mig-{profile}.replicas": 1,
            f"mig-{profile}.slices.gi": profile[0],
        }
    return Node(name, "shared", devices, _discovery_labels(model, cards, labels), {GPU: 0})


def _share(name: str, model: Model, cards: int) -> Node:
    gibibytes = model.memory // 1024
    devices = [Device(name, card, model, SHARE_MEMORY, gibibytes) for card in range(cards)]
    resources = {"aliyun.com/gpu-count": cards, SHARE_CORES: 100 * cards}
    return Node(name, "shared", devices, _alibaba_labels(model, cards, "core_mem"), resources)


def _topology(name: str, model: Model) -> Node:
    devices = [Device(name, card, model, TOPOLOGY_GPU) for card in range(8)]
    return Node(name, "topology", devices, _alibaba_labels(model, 8, "topology"))


TOPOLOGY_NODE = _topology("v100-topology-01", V100)
NODES = [
    _plain("h100-01", "training", H100, 8),
    _plain("h100-02", "training", H100, 8),
    _plain("a100-01", "training", A100, 8),
    _plain("a100-02", "training", A100, 8),
    _plain("l40s-01", "inference", L40S, 8),
    _plain("l4-01", "inference", L4, 4),
    _plain("a10-01", "inference", A10, 4, broken=(2, 3)),
    _mig("h100-mig-01", H100, 2),
    _time_sliced("t4-sliced-01", T4, 4, replicas=4),
    _share("v100-share-01", V100_16, 4),
    TOPOLOGY_NODE,
    Node("cpu-01", "general"),
]

# The hybrid cube-mesh of an eight-card V100 server, and each link's bandwidth in GB/s.
_LINKS = {
    "NV2": {(0, 3), (0, 4), (1, 2), (1, 5), (2, 3), (4, 7), (5, 6), (6, 7)},
    "NV1": {(0, 1), (0, 2), (1, 3), (2, 6), (3, 7), (4, 5), (4, 6), (5, 7)},
}
_BANDWIDTH = {"N-A": 738.4, "NV2": 96.4, "NV1": 48.3, "SYS": 15.6}


def topology_config_map() -> Json:
    def link(one: int, other: int) -> str:
        pair = (min(one, other), max(one, other))
        unlinked = "N-A" if one == other else "SYS"
        return next((kind for kind, pairs in _LINKS.items() if pair in pairs), unlinked)

    cards = [device.card for device in TOPOLOGY_NODE.devices]
    links = [[link(one, other) for other in cards] for one in cards]
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {
            "name": f"gpu-topology-{TOPOLOGY_NODE.name}",
            "namespace": "kube-system",
            "labels": {"ack.node.gpu.schedule": "topology", "nodename": TOPOLOGY_NODE.name},
        },
        "data": {
            "devices": json.dumps(dict.fromkeys(cards, "Healthy")),
            "linkType": json.dumps(links),
            "bandwidth": json.dumps([[_BANDWIDTH[kind] for kind in row] for row in links]),
        },
    }
