"""GKE's own device plugin, which offers cards, shares and MIG instances under one name."""

from math import ceil

from nodes import partitions
from nodes.inventory import Inventory
from nodes.stacks import nvidia
from nodes.stacks.base import Site, Stack, Unreadable, from_units

PREFIX = "cloud.google.com/gke-"


def read(site: Site) -> Inventory | None:
    model = site.model(f"{PREFIX}accelerator").upper()
    capacity = site.capacity(nvidia.GPU)
    clients = site.number(f"{PREFIX}max-shared-clients-per-gpu") or 1
    profile = site.node.label(f"{PREFIX}gpu-partition-size")
    is_described_by_nvidia = site.node.label(nvidia.PRODUCT) and clients == 1 and not profile
    if not (model and capacity) or is_described_by_nvidia:
        return None
    instances = partitions.instances_per_card(profile, model) if profile else 1
    if not instances:
        raise Unreadable(f"The label {PREFIX}gpu-partition-size names no MIG profile.")
    worth = 1 / (clients * instances)
    if clients > 1:
        is_mps = site.node.label(f"{PREFIX}gpu-sharing-strategy") == "mps"
        stack, offer = (
            f"GKE {'MPS' if is_mps else 'time-sharing'}",
            site.offer(nvidia.GPU, "shares", worth),
        )
    elif profile:
        stack, offer = "GKE MIG", site.offer(nvidia.GPU, profile, worth, profile)
    else:
        stack, offer = "GKE", site.offer(nvidia.GPU, "cards", worth)
    return from_units(site, stack, model, ceil(capacity / (clients * instances)), [offer])


STACK = Stack(read)
