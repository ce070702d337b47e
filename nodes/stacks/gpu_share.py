"""Alibaba's GPU sharing, by memory and cores."""

from collections import Counter
from typing import Annotated

import msgspec

from cluster.models import Pod
from nodes.inventory import MOST_CARDS, Card, Holder, Inventory, NodeType, Slice
from nodes.stacks import nvidia
from nodes.stacks.base import Site, Stack, Unreadable, decode, holder, units

MEMORY = "aliyun.com/gpu-mem"
CORES = "aliyun.com/gpu-core.percentage"
CARDS = "aliyun.com/gpu-count"
MEMORY_ALLOCATION = "scheduler.framework.gpushare.allocation"
CORE_ALLOCATION = "gpushare.alibabacloud.com/core-percentage"
ONLY_CARD = "ALIYUN_COM_GPU_MEM_IDX"

# By container, then by card.
Allocation = dict[str, dict[int, Annotated[int, msgspec.Meta(ge=0, le=2**20)]]]


def read(site: Site) -> Inventory | None:
    if not (memory := site.capacity(MEMORY)):
        return None
    cards = site.capacity(CARDS)
    if not 0 < cards <= MOST_CARDS:
        raise Unreadable(f"It offers {MEMORY}, but {CARDS} is {cards}.")
    per_card = memory / cards
    noun, mebibytes = ("GiB", 1024) if per_card < 1024 else ("MiB", 1)  # a setting of the plugin
    offer = site.offer(MEMORY, noun, 1 / per_card)
    holders = [_holder(pod, cards, per_card, mebibytes) for pod in site.pods if units(pod, MEMORY)]
    cores = site.capacity(CORES) // cards or None
    return Inventory(
        type=NodeType.SHARE,
        stack="GPU share",
        model=nvidia.model_of(site),
        cards=[Card(index, memory=per_card * mebibytes, cores=cores) for index in range(cards)],
        offers=[offer],
        holders=holders,
        allocated=sum(each.gpus for each in holders),
        unhealthy=cards * max(memory - offer.allocatable, 0) // memory,
        spare=offer.spare * offer.worth,
    )


def _holder(pod: Pod, cards: int, per_card: float, mebibytes: int) -> Holder:
    def part(card: int | None, memory: int, cores: int | None) -> Slice:
        return Slice(memory / per_card, card, memory=memory * mebibytes, cores=cores or None)

    problem = ""
    try:
        memory, cores = _by_card(pod, MEMORY_ALLOCATION), _by_card(pod, CORE_ALLOCATION)
        if not memory and (text := pod.facts.annotations.get(ONLY_CARD)):
            memory[decode(text, int, f"Its annotation {ONLY_CARD}")] = units(pod, MEMORY)
        if strays := memory.keys() - range(cards):
            raise Unreadable(f"Its annotations name card {min(strays)}, which the node lacks.")
        if memory.total() > units(pod, MEMORY) * len(pod.facts.containers):
            raise Unreadable("Its annotations name more memory than it asked for.")
    except Unreadable as error:
        memory, problem = Counter(), str(error)
    slices = [part(card, memory[card], cores[card]) for card in sorted(memory)]
    slices = slices or [part(None, units(pod, MEMORY), units(pod, CORES))]
    return holder(pod, slices, problem=problem)


def _by_card(pod: Pod, annotation: str) -> Counter[int]:
    text = pod.facts.annotations.get(annotation, "{}")
    containers: Allocation = decode(text, Allocation, f"Its annotation {annotation}")
    return sum(map(Counter, containers.values()), Counter())


STACK = Stack(read, measured=(MEMORY,))
