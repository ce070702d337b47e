"""Jobs that hold shares, topology cards, MIG instances and time slices, so that they show."""

from sandbox.fleet import MIG, SHARE_CORES, SHARE_MEMORY, TIME_SLICE, TOPOLOGY_GPU, Json

HOLDINGS = {
    "example-share-small": {SHARE_MEMORY: 4, SHARE_CORES: 30},
    "example-share-large": {SHARE_MEMORY: 8, SHARE_CORES: 50},
    "example-share-notebook": {SHARE_MEMORY: 6},
    "example-topology-quad": {TOPOLOGY_GPU: 4},
    "example-topology-pair": {TOPOLOGY_GPU: 2},
    "example-mig-small": {f"{MIG}1g.10gb": 1},
    "example-mig-large": {f"{MIG}3g.40gb": 1},
    "example-time-slice": {TIME_SLICE: 1},
}


def manifests(namespace: str) -> list[Json]:
    return [_job(namespace, name, limits) for name, limits in HOLDINGS.items()]


def _job(namespace: str, name: str, limits: dict[str, int]) -> Json:
    held = ", ".join(f"{count} of {resource}" for resource, count in limits.items())
    container = {
        "name": "main",
        "image": "busybox",
        "command": ["sh", "-c", f"echo Holding {held}; exec sleep infinity"],
        "resources": {"limits": limits},
    }
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {
            # Each restart of the sandbox interrupts them.
            "backoffLimit": 1_000_000,
            "template": {"spec": {"restartPolicy": "OnFailure", "containers": [container]}},
        },
    }
