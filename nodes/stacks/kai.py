"""KAI's fractions: a reservation pod holds the card, and annotations divide it among others."""

from collections.abc import Mapping

from cluster.models import Pod
from nodes.inventory import MOST_CARDS, Holder, Inventory, Slice
from nodes.stacks import nvidia
from nodes.stacks.base import Site, Stack, holder, units

GROUP = "runai-gpu-group"
CARD = "run.ai/reserve_for_gpu_index"  # a UUID, despite its name
RESERVATION_NAMESPACES = ("kai-resource-reservation", "runai-reservation")
SCHEDULERS = ("kai-scheduler", "runai-scheduler")
FRACTIONS = {"gpu-fraction", "gpu-memory"}


def fractions_asked(scheduler: str, annotations: Mapping[str, str]) -> int:
    """Of how many cards a pod wants a part. It asks by annotation, and requests no resource."""
    return fractions_in(annotations) if scheduler in SCHEDULERS else 0


def fractions_in(annotations: Mapping[str, str]) -> int:
    if not FRACTIONS & annotations.keys():
        return 0
    try:
        return min(max(int(annotations.get("gpu-fraction-num-devices", 1)), 1), MOST_CARDS)
    except (TypeError, ValueError):
        return 1


def read(site: Site) -> Inventory | None:
    reservations = {
        pod.facts.labels[GROUP]: pod
        for pod in site.pods
        if pod.namespace in RESERVATION_NAMESPACES and GROUP in pod.facts.labels
    }
    if not reservations or not (found := nvidia.read(site)):
        return None
    uuids = {group: pod.facts.annotations.get(CARD, group) for group, pod in reservations.items()}
    memory = nvidia.memory_of(site)
    fractions = [
        _holder(pod, [uuids[group] for group in groups], memory)
        for pod in site.pods
        if not units(pod, nvidia.GPU) and (groups := _groups(pod, uuids))
    ]
    divided = {each.card_uuid for fraction in fractions for each in fraction.slices}
    stand_ins = {pod.uid for group, pod in reservations.items() if uuids[group] in divided}
    found.stack = "KAI fractions"
    found.holders = [each for each in found.holders if each.uid not in stand_ins] + fractions
    return found


def _groups(pod: Pod, reserved: dict[str, str]) -> list[str]:
    labels = pod.facts.labels
    return [g for g in reserved if labels.get(GROUP) == g or f"{GROUP}/{g}" in labels]


def _holder(pod: Pod, cards: list[str], card_memory: float) -> Holder:
    annotations, problem = pod.facts.annotations, ""
    try:
        share = float(
            annotations.get("gpu-fraction") or float(annotations["gpu-memory"]) / card_memory
        )
    except (KeyError, ValueError, ZeroDivisionError):
        share = 0
    if not 0 < share <= 1:
        share, problem = 0, "Neither gpu-fraction nor gpu-memory tells what part of a card it has."
    slices = [Slice(share, card_uuid=uuid, memory=share * card_memory or None) for uuid in cards]
    return holder(pod, slices, problem=problem)


STACK = Stack(read)
