"""NVIDIA's MIG: one profile as `nvidia.com/gpu` (single), or a resource for each (mixed)."""

from math import ceil

from nodes import partitions
from nodes.inventory import Count, Inventory, Offer
from nodes.stacks import nvidia
from nodes.stacks.base import Site, Stack, Unreadable, from_units

PREFIX = "nvidia.com/mig-"


def read(site: Site) -> Inventory | None:
    resources = sorted(r for r in site.node.capacity if r.startswith(PREFIX) and site.capacity(r))
    if resources:
        return _mixed(site, resources)
    profile = site.node.label(nvidia.PRODUCT).removesuffix("-SHARED").partition("-MIG-")[2]
    return _single(site, profile) if profile else None


def _single(site: Site, profile: str) -> Inventory:
    model = nvidia.model_of(site)
    per_card = partitions.instances_per_card(profile, model)
    if not per_card:
        raise Unreadable(f"Its MIG layout is {profile}: the single strategy needs one profile.")
    resource = nvidia.RENAMED_SHARE if site.capacity(nvidia.RENAMED_SHARE) else nvidia.GPU
    replicas = site.number(nvidia.REPLICAS) or 1
    instances = site.number(nvidia.COUNT) or site.capacity(resource) // replicas
    cards = ceil(instances / per_card)
    worth = cards / (instances * replicas) if instances else 1
    is_stock = site.node.label("nvidia.com/mig.config").startswith("all-")
    count = Count.EXACT if is_stock and instances % per_card == 0 else Count.ESTIMATED
    offers = [_offer(site, resource, profile, worth, replicas)]
    return from_units(site, "MIG single", model, cards, offers, count=count)


def _mixed(site: Site, resources: list[str]) -> Inventory:
    model = nvidia.model_of(site)
    offers = []
    for resource in resources:
        profile = resource.removeprefix(PREFIX).removesuffix(".shared")
        share = partitions.share_of(profile, model)
        if share is None:
            raise Unreadable(f"The resource {resource} names no MIG profile.")
        replicas = site.number(f"{PREFIX}{profile}.replicas") or 1
        offers.append(_offer(site, resource, profile, share / replicas, replicas))
    replicas = site.number(nvidia.REPLICAS) or 1
    noun = nvidia.sharing_of(site)[1] if replicas > 1 else "cards"
    unsplit = (r for r in (nvidia.GPU, nvidia.RENAMED_SHARE) if site.capacity(r))
    offers += [site.offer(resource, noun, 1 / replicas) for resource in unsplit]
    labelled = site.number(nvidia.COUNT)
    cards = labelled or ceil(round(sum(offer.capacity * offer.worth for offer in offers), 3))
    count = Count.EXACT if labelled else Count.ESTIMATED
    memory = nvidia.memory_of(site)
    return from_units(site, "MIG mixed", model, cards, offers, memory=memory, count=count)


def _offer(site: Site, resource: str, profile: str, worth: float, replicas: int) -> Offer:
    if replicas > 1:
        return site.offer(resource, f"time slices of {profile}", worth)
    return site.offer(resource, profile, worth, profile)


STACK = Stack(read, counted=(f"{PREFIX}*",))
