"""The resource names that stand for GPUs."""

from cluster.requests import Requests

_NAMES = {"nvidia.com/gpu", "nvidia.com/gpu.shared", "amd.com/gpu", "aliyun.com/gpu"}


def gpu_units(requests: Requests) -> int:
    """How many GPUs a pod asks for. A MIG instance or a time slice counts as one."""
    return int(
        sum(
            n
            for name, n in requests.items()
            if name in _NAMES or name.startswith("nvidia.com/mig-")
        )
    )
