"""Dynamic resource allocation: ResourceSlices list the devices, and ResourceClaims hold them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil

from cluster.requests import amount
from cluster.resources import JsonObject
from nodes import partitions
from nodes.inventory import Card, Holder, Inventory, NodeType, Offer, Slice
from nodes.stacks import amd, mig, nvidia
from nodes.stacks.base import Site, Stack, holder

DRIVERS = ("gpu.nvidia.com", "gpu.amd.com")

Address = tuple[str, str, str]  # driver, pool and device


@dataclass(frozen=True)
class Device:
    card: str  # the identity of the physical card that it is, or is a part of
    is_part: bool
    profile: str
    model: str
    memory: float | None
    bus: str
    healthy: bool


def node_of_slice(body: JsonObject) -> str:
    return body["spec"].get("nodeName", "") if body["spec"]["driver"] in DRIVERS else ""


def node_of_claim(body: JsonObject) -> str:
    selector = body.get("status", {}).get("allocation", {}).get("nodeSelector", {})
    fields = (
        f for term in selector.get("nodeSelectorTerms", []) for f in term.get("matchFields", [])
    )
    return next((field["values"][0] for field in fields if field["key"] == "metadata.name"), "")


def gpus_given(claim: JsonObject) -> list[Address]:
    results = claim["status"]["allocation"].get("devices", {}).get("results", [])
    held = (each for each in results if each["driver"] in DRIVERS and not each.get("adminAccess"))
    return [(each["driver"], each["pool"], each["device"]) for each in held]


def read(site: Site) -> Inventory | None:
    devices = dict(_devices(site))
    if not devices:
        return None
    in_bus_order = sorted(devices.values(), key=lambda device: (device.bus, device.card))
    cards: dict[str, Card] = {}
    for device in in_bus_order:
        card = cards.setdefault(device.card, Card(len(cards), device.card))
        if not device.is_part:
            card.memory = device.memory
        if not device.healthy:
            card.healthy = False
    holders = _holders(site, devices, cards)
    # A device plugin may offer the same cards: its pods count, and its cards do not.
    plugin = mig.read(site) or nvidia.read(site) or amd.read(site) or Inventory()
    claimants = {each.uid for each in holders}
    holders += [each for each in plugin.holders if each.uid not in claimants]
    allocated = sum(each.gpus for each in holders)
    unhealthy = max(plugin.unhealthy, sum(card.healthy is False for card in cards.values()))
    whole = [offer.resource for offer in plugin.offers if offer.worth == 1 and offer.capacity]
    resource = whole[0] if whole else next(iter(devices))[0]
    usable = len(cards) - ceil(unhealthy)
    return Inventory(
        type=NodeType.SHARE if any(d.is_part for d in in_bus_order) else NodeType.EXCLUSIVE,
        stack="DRA",
        model=in_bus_order[0].model.replace("-", " ") or plugin.model,
        cards=list(cards.values()),
        offers=[Offer(resource, "cards", len(cards), usable, _cards_touched(holders), 1)],
        holders=holders,
        allocated=allocated,
        unhealthy=unhealthy,
        spare=max(usable - allocated, 0),
    )


def _cards_touched(holders: list[Holder]) -> int:
    slices = [each for one in holders for each in one.slices]
    loose = sum(each.share for each in slices if each.card is None)
    return len({each.card for each in slices} - {None}) + ceil(round(loose, 3))


def _devices(site: Site) -> Iterator[tuple[Address, Device]]:
    specs = [body["spec"] for body in site.attached("ResourceSlice")]
    newest: Counter[tuple[str, str]] = Counter()
    for spec in specs:
        newest |= Counter({(spec["driver"], spec["pool"]["name"]): spec["pool"]["generation"]})
    for spec in specs:
        pool = spec["driver"], spec["pool"]["name"]
        if spec["pool"]["generation"] == newest[pool]:
            for entry in spec.get("devices", []):
                yield (*pool, entry["name"]), _device(entry["name"], entry.get("basic", entry))


def _device(name: str, entry: JsonObject) -> Device:
    facts = {key: str(*value.values()) for key, value in entry.get("attributes", {}).items()}
    parent = facts.get("parentUUID") or facts.get("parentPciAddr")
    bus = facts.get("resource.kubernetes.io/pciBusID") or facts.get("pciAddr", "")
    memory = entry.get("capacity", {}).get("memory", {}).get("value")
    return Device(
        card=parent or facts.get("uuid") or bus or name,
        is_part=bool(parent),
        profile=facts.get("profile") or facts.get("partitionProfile", "") if parent else "",
        model=facts.get("productName", ""),
        memory=amount(memory) / 2**20 if memory else None,
        bus=bus,
        healthy=all(taint["effect"] == "None" for taint in entry.get("taints", [])),
    )


def _holders(site: Site, devices: dict[Address, Device], cards: dict[str, Card]) -> list[Holder]:
    pods = {pod.uid: pod for pod in site.pods}
    holders: dict[str, Holder] = {}
    users: defaultdict[Address, dict[str, None]] = defaultdict(dict)
    for claim in site.attached("ResourceClaim"):
        status, metadata = claim["status"], claim["metadata"]
        for address in filter(devices.__contains__, gpus_given(claim)):
            for user in status.get("reservedFor") or [metadata]:  # else it holds them by itself
                uid, name = user["uid"], user["name"]
                stranger = Holder(uid, metadata["namespace"], name, name, "Reserved", [])
                holders.setdefault(uid, holder(pods[uid], []) if uid in pods else stranger)
                users[address][uid] = None
    parts = Counter(device.card for device in devices.values() if device.is_part)
    for address, uids in users.items():
        device = devices[address]
        share = 1.0
        if device.is_part:
            share = partitions.share_of(device.profile, device.model) or 1 / parts[device.card]
        for uid in uids:
            part = Slice(share / len(uids), cards[device.card].index, profile=device.profile)
            holders[uid].slices.append(part)
    return list(holders.values())


STACK = Stack(read)
