"""The exporters' metrics and labels, and how to ask for them."""

from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

import msgspec
from django.conf import settings

from cluster.prometheus import equals, one_of


class Measure(Enum):
    UTILIZATION = auto()  # percent
    ACTIVITY = auto()  # percent; the only figure for a MIG instance
    USED = auto()  # MiB, as are the next four
    FREE = auto()
    RESERVED = auto()
    TOTAL = auto()
    USED_BY_POD = auto()
    TEMPERATURE = auto()  # °C
    POWER = auto()  # W
    XID = auto()  # the code of the last error
    HEALTH = auto()

    __hash__ = object.__hash__  # Enum's own is slow, and each sample needs it


class Metric(NamedTuple):
    measure: Measure
    ceiling: float  # anything above is a blank or a glitch
    scale: float = 1


MEBIBYTE = 2**20
MOST_MIB, MOST_BYTES = 2**20, 2**40
HOTTEST, MOST_WATTS = 150, 5000

_DCGM = {
    "DCGM_FI_DEV_GPU_UTIL": Metric(Measure.UTILIZATION, 100),
    "DCGM_FI_PROF_GR_ENGINE_ACTIVE": Metric(Measure.ACTIVITY, 1, 100),
    "DCGM_FI_DEV_FB_USED": Metric(Measure.USED, MOST_MIB),
    "DCGM_FI_DEV_FB_FREE": Metric(Measure.FREE, MOST_MIB),
    "DCGM_FI_DEV_FB_RESERVED": Metric(Measure.RESERVED, MOST_MIB),
    "DCGM_FI_DEV_GPU_TEMP": Metric(Measure.TEMPERATURE, HOTTEST),
    "DCGM_FI_DEV_POWER_USAGE": Metric(Measure.POWER, MOST_WATTS),
    "DCGM_FI_DEV_XID_ERRORS": Metric(Measure.XID, 1000),
}
_AMD = {
    "gpu_gfx_activity": Metric(Measure.UTILIZATION, 100),
    "gpu_used_vram": Metric(Measure.USED, MOST_MIB),
    "gpu_total_vram": Metric(Measure.TOTAL, MOST_MIB),
    "gpu_junction_temperature": Metric(Measure.TEMPERATURE, HOTTEST),
    "gpu_edge_temperature": Metric(Measure.TEMPERATURE, HOTTEST),
    "gpu_power_usage": Metric(Measure.POWER, MOST_WATTS),
    "gpu_package_power": Metric(Measure.POWER, MOST_WATTS),
    "gpu_health": Metric(Measure.HEALTH, 1),
}
METRICS = {
    **_DCGM,
    **{name.lower(): metric for name, metric in _DCGM.items()},
    **_AMD,
    **{f"amd_{name}": metric for name, metric in _AMD.items()},
    "nvidia_gpu_duty_cycle": Metric(Measure.UTILIZATION, 100),
    "nvidia_gpu_memory_used_bytes": Metric(Measure.USED, MOST_BYTES, 1 / MEBIBYTE),
    "nvidia_gpu_memory_total_bytes": Metric(Measure.TOTAL, MOST_BYTES, 1 / MEBIBYTE),
    "nvidia_gpu_temperature_celsius": Metric(Measure.TEMPERATURE, HOTTEST),
    "nvidia_gpu_power_usage_milliwatts": Metric(Measure.POWER, MOST_WATTS * 1000, 1 / 1000),
    "hami_vgpu_memory_used_bytes": Metric(Measure.USED_BY_POD, MOST_BYTES, 1 / MEBIBYTE),
}

HOST_LABELS = ("node", "kubernetes_node", "node_name", "Hostname", "hostname")
UUID_LABELS = ("UUID", "uuid", "device_uuid")
POD_LABELS = (
    ("exported_namespace", "exported_pod"),
    ("namespace_name", "pod_name"),
    ("pod_namespace", "pod_name"),
    ("namespace", "pod"),
)


class Labels(msgspec.Struct, gc=False):
    """Every spelling of the labels that we read."""

    name: str = msgspec.field(default="", name="__name__")
    averaged: str = ""  # the name, after a function has dropped it
    node: str = ""
    kubernetes_node: str = ""
    node_name: str = ""
    Hostname: str = ""
    hostname: str = ""
    instance: str = ""
    UUID: str = ""
    uuid: str = ""
    device_uuid: str = ""
    gpu: str = ""
    minor_number: str = ""
    gpu_id: str = ""
    modelName: str = ""
    card_model: str = ""
    GPU_I_ID: str = ""
    GPU_I_PROFILE: str = ""
    gpu_partition_id: str = ""
    exported_namespace: str = ""
    exported_pod: str = ""
    namespace_name: str = ""
    pod_namespace: str = ""
    pod_name: str = ""
    container_name: str = ""
    exported_container: str = ""
    container: str = ""
    namespace: str = ""
    pod: str = ""
    vgpu: str = ""
    allocate_mode: str = ""

    @property
    def hosts(self) -> tuple[str, ...]:
        return self.node, self.kubernetes_node, self.node_name, self.Hostname, self.hostname

    @property
    def card_uuid(self) -> str:
        return self.UUID or self.uuid or self.device_uuid

    @property
    def workload(self) -> str:
        """`namespace/name`. It may be the exporter: only Kubernetes knows who holds a card."""
        if self.exported_pod:
            return f"{self.exported_namespace}/{self.exported_pod}"
        if self.pod_name:
            return f"{self.namespace_name or self.pod_namespace}/{self.pod_name}"
        return f"{self.namespace}/{self.pod}" if self.pod else ""


def selector(names: Iterable[str] = METRICS, *matchers: str) -> str:
    ours = (equals(label, value) for label, value in settings.PROMETHEUS_LABELS.items())
    return "{" + ",".join([one_of("__name__", names), *ours, *matchers]) + "}"
