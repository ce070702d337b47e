"""What we keep of a Node."""

from datetime import datetime

import msgspec

from cluster.objects import LAST_APPLIED, Condition, Metadata, Shape
from cluster.requests import Quantity, Requests, amount

ROLE_PREFIX = "node-role.kubernetes.io/"
POOL_LABELS = (
    "karpenter.sh/nodepool",
    "cloud.google.com/gke-nodepool",
    "eks.amazonaws.com/nodegroup",
    "kubernetes.azure.com/agentpool",
    "alibabacloud.com/nodepool-id",
    "run.ai/node-pool",
)


class Taint(Shape):
    key: str
    effect: str
    value: str = ""

    def __str__(self) -> str:
        return f"{self.key}{'=' if self.value else ''}{self.value}:{self.effect}"


class NodeFacts(Shape):
    created_at: datetime
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    capacity: Requests = {}
    allocatable: Requests = {}
    taints: list[Taint] = []
    conditions: list[Condition] = []
    ip: str = ""
    kubelet: str = ""
    cordoned: bool = False

    @property
    def readiness(self) -> str:
        ready = next((each.status for each in self.conditions if each.type == "Ready"), "")
        return {"True": "Ready", "False": "NotReady"}.get(ready, "Unknown")

    @property
    def status(self) -> str:
        return self.readiness + (",SchedulingDisabled" if self.cordoned else "")

    @property
    def takes_pods(self) -> bool:
        return not self.cordoned and self.readiness == "Ready"

    @property
    def roles(self) -> list[str]:
        named = {
            key.removeprefix(ROLE_PREFIX) for key in self.labels if key.startswith(ROLE_PREFIX)
        }
        return sorted(filter(None, {*named, self.labels.get("kubernetes.io/role", "")}))

    @property
    def pool(self) -> str:
        return self.label(*POOL_LABELS)

    def label(self, *keys: str) -> str:
        """The value of the first of these labels that has one."""
        return next(filter(None, map(self.labels.get, keys)), "")


class NodeSpec(Shape):
    unschedulable: bool = False
    taints: list[Taint] = []


class Address(Shape):
    type: str
    address: str


class SystemInfo(Shape):
    kubelet_version: str = ""


class NodeStatus(Shape):
    capacity: dict[str, Quantity] = {}
    allocatable: dict[str, Quantity] = {}
    conditions: list[Condition] = []
    addresses: list[Address] = []
    node_info: SystemInfo = msgspec.field(default_factory=SystemInfo)


class NodeObject(Shape):
    metadata: Metadata
    spec: NodeSpec = msgspec.field(default_factory=NodeSpec)
    status: NodeStatus = msgspec.field(default_factory=NodeStatus)

    def facts(self) -> NodeFacts:
        status = self.status
        addresses = sorted(status.addresses, key=lambda address: address.type != "InternalIP")
        return NodeFacts(
            created_at=self.metadata.creation_timestamp,
            labels=self.metadata.labels,
            annotations={k: v for k, v in self.metadata.annotations.items() if k != LAST_APPLIED},
            capacity={name: amount(value) for name, value in status.capacity.items()},
            allocatable={name: amount(value) for name, value in status.allocatable.items()},
            taints=self.spec.taints,
            conditions=status.conditions,
            ip=addresses[0].address if addresses else "",
            kubelet=status.node_info.kubelet_version,
            cordoned=self.spec.unschedulable,
        )
