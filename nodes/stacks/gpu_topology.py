"""Alibaba's topology-aware scheduling, which describes each node's cards in a ConfigMap."""

from typing import Any

from cluster.models import Pod
from cluster.resources import JsonObject
from nodes.inventory import Holder, Inventory, NodeType, Offer, Slice, Topology
from nodes.stacks import nvidia
from nodes.stacks.base import (
    Site,
    Stack,
    Unreadable,
    decode,
    from_units,
    holder,
    unit_holder,
    units,
)

GPU = "aliyun.com/gpu"
SELECTOR = "ack.node.gpu.schedule=topology"
GROUP = "topology.kubernetes.io/gpu-group"
VISIBLE = "topology.kubernetes.io/gpu-visible"


def node_of_config_map(body: JsonObject) -> str:
    return body["metadata"]["labels"].get("nodename", "")


def read(site: Site) -> Inventory | None:
    if not (cards := site.capacity(GPU)):
        return None
    offer = site.offer(GPU, "cards", 1)
    gauge = site.node.label("aliyun.accelerator/nvidia_mem").removesuffix("MiB")
    memory = int(gauge) if gauge.isdecimal() else nvidia.memory_of(site)
    found = from_units(site, "GPU topology", nvidia.model_of(site), cards, [offer], memory=memory)
    found.type = NodeType.TOPOLOGY
    found.holders = [_holder(pod, offer) for pod in site.pods if units(pod, GPU)]
    for config_map in site.attached("ConfigMap")[:1]:
        for describe in (_add_health, _add_links, _add_bandwidth):
            try:
                describe(found, config_map.get("data", {}))
            except Unreadable as error:
                found.problems.append(str(error))
    return found


def _add_health(found: Inventory, data: dict[str, str]) -> None:
    text = data.get("devices", "{}")
    health: dict[int, str] = decode(text, dict[int, str], "`devices` in its topology ConfigMap")
    for card in found.cards:
        card.healthy = health[card.index] == "Healthy" if card.index in health else None
    broken = sum(card.healthy is False for card in found.cards)
    found.unhealthy = max(found.unhealthy, broken)
    found.spare = max(min(found.spare, len(found.cards) - broken - found.allocated), 0)


def _add_links(found: Inventory, data: dict[str, str]) -> None:
    if links := _matrix(data, "linkType", str, len(found.cards)):
        found.topology = Topology("its ConfigMap", links)


def _add_bandwidth(found: Inventory, data: dict[str, str]) -> None:
    bandwidth = _matrix(data, "bandwidth", float, len(found.cards))
    if found.topology:
        found.topology.bandwidth = bandwidth


def _matrix(data: dict[str, str], key: str, cell: Any, size: int) -> list[list[Any]]:
    what = f"`{key}` in its topology ConfigMap"
    rows: list[list[Any]] = decode(data.get(key, "[]"), list[list[cell]], what)
    if rows and [len(row) for row in rows] != [size] * size:
        raise Unreadable(f"{what} does not have {size} rows of {size}, one for each card.")
    return rows


def _holder(pod: Pod, offer: Offer) -> Holder:
    try:
        group, visible = (_cards(pod, name, offer.capacity) for name in (GROUP, VISIBLE))
    except Unreadable as error:
        return unit_holder(pod, [offer], problem=str(error))
    if not group:
        return unit_holder(pod, [offer], visible_cards=visible)
    slices = [Slice(card=card) for card in group]
    return holder(pod, slices, visible_cards=visible)


def _cards(pod: Pod, annotation: str, cards: int) -> list[int]:
    text = pod.facts.annotations.get(annotation, "").strip(", ")
    named: set[int] = decode(f"[{text}]", set[int], f"Its annotation {annotation}")
    if not all(0 <= card < cards for card in named):
        raise Unreadable(f"Its annotation {annotation} names a card that the node lacks.")
    return sorted(named)


STACK = Stack(read, counted=(GPU,))
