"""AMD's device plugin: whole cards, or their partitions."""

from fnmatch import fnmatchcase
from math import ceil

from nodes.inventory import Count, Inventory
from nodes.stacks.base import Site, Stack, from_units

GPU = "amd.com/gpu"
RESOURCES = (GPU, "amd.com/?px_nps*")
PARTITIONS = {"spx": 1, "dpx": 2, "tpx": 3, "qpx": 4, "cpx": 8}
PARTITIONS_IN_CPX = {"MI300A": 6, "MI308X": 4}
LARGEST_SERVER = 8


def read(site: Site) -> Inventory | None:
    model = site.model("amd.com/gpu.product-name")
    labelled = site.node.label("amd.com/compute-memory-partition")
    offers = []
    for resource in sorted(site.node.capacity):
        if site.capacity(resource) and any(fnmatchcase(resource, each) for each in RESOURCES):
            layout = labelled if resource == GPU else resource.removeprefix("amd.com/")
            parts = _partitions(layout[:3], model)
            noun, profile = (f"{layout} partitions", layout) if parts > 1 else ("cards", "")
            offers.append(site.offer(resource, noun, 1 / parts, profile))
    if not offers:
        return None
    cards = ceil(round(sum(offer.capacity * offer.worth for offer in offers), 3))
    count = Count.EXACT if cards <= LARGEST_SERVER else Count.UNKNOWN
    gibibytes = site.node.label("amd.com/gpu.vram").removesuffix("G")
    is_whole = all(offer.worth == 1 for offer in offers)  # else the label may be a partition's
    memory = int(gibibytes) * 1024 if gibibytes.isdecimal() and is_whole else None
    return from_units(site, "AMD", model, cards, offers, memory=memory, count=count)


def _partitions(mode: str, model: str) -> int:
    special = (n for name, n in PARTITIONS_IN_CPX.items() if mode == "cpx" and name in model)
    return next(special, PARTITIONS.get(mode, 1))


STACK = Stack(read, counted=RESOURCES)
