"""What a pod template asks for that `nodes.placement` does not weigh."""

from collections.abc import Iterator
from typing import NamedTuple

from cluster.models import StoredObject
from cluster.requests import Requests
from cluster.resources import JsonObject
from jobs.suggestions import CLAIMS

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
SHARED_MODES = {"ReadWriteMany", "ReadOnlyMany"}
# A scheduler extender fits these into single cards. Nodes give only a total, or nothing.
CARD_SHARES = ("aliyun.com/gpu-", "nvidia.com/gpumem", "nvidia.com/gpucores")
PACKING = "how shares are packed into cards"


class Doubt(NamedTuple):
    subject: str
    may_help: bool = False  # so that not even "it waits" is sure


def doubts_about(template: JsonObject, requests: Requests) -> Iterator[Doubt]:
    pod = template.get("spec") or {}
    if (scheduler := pod.get("schedulerName")) not in (None, "", "default-scheduler"):
        yield Doubt(f"the scheduler “{scheduler}”")
    if any(name.startswith(CARD_SHARES) for name in requests):
        yield Doubt(PACKING, may_help=True)
    if pod.get("nodeName"):
        yield Doubt("a node chosen by name", may_help=True)
    affinity = pod.get("affinity") or {}
    if any((affinity.get(key) or {}).get(REQUIRED) for key in ("podAffinity", "podAntiAffinity")):
        yield Doubt("affinity between pods")
    spreads = pod.get("topologySpreadConstraints") or []
    if any(spread.get("whenUnsatisfiable") != "ScheduleAnyway" for spread in spreads):
        yield Doubt("topology spread")
    containers = [*(pod.get("initContainers") or []), *(pod.get("containers") or [])]
    ports = [port for container in containers for port in container.get("ports") or []]
    if any(pod.get("hostNetwork") or port.get("hostPort") for port in ports):
        yield Doubt("host ports")
    if any(volume.get("ephemeral") for volume in pod.get("volumes") or []):
        yield Doubt("where volumes can be made")
    for field, subject in [
        ("resourceClaims", "device claims"),
        ("schedulingGates", "scheduling gates"),
        ("runtimeClassName", "the runtime class"),
    ]:
        if pod.get(field):
            yield Doubt(subject)


def claims_of(templates: list[JsonObject], namespace: str) -> dict[str, JsonObject | None]:
    """By name, with None for a claim that does not exist."""
    volumes = (v for each in templates for v in (each.get("spec") or {}).get("volumes") or [])
    names = {(volume.get("persistentVolumeClaim") or {}).get("claimName") for volume in volumes}
    if not (wanted := sorted(filter(None, names))):
        return {}
    stored = StoredObject.objects.filter(source=CLAIMS.name, namespace=namespace, name__in=wanted)
    return dict.fromkeys(wanted) | dict(stored.values_list("name", "body"))


def is_on_every_node(claim: JsonObject) -> bool:
    is_shared = SHARED_MODES.intersection(claim.get("spec", {}).get("accessModes", []))
    return bool(is_shared) and claim.get("status", {}).get("phase") == "Bound"
