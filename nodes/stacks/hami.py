"""HAMi, which lists cards in a node annotation and each pod's slices in a pod annotation."""

import msgspec

from cluster.models import Pod
from nodes.inventory import MOST_CARDS, Card, Holder, Inventory, NodeType, Offer, Slice, Topology
from nodes.stacks import nvidia
from nodes.stacks.base import Site, Stack, Unreadable, decode, holder, unit_holder, units

REGISTER = "hami.io/node-nvidia-register"
SCORES = "hami.io/node-nvidia-score"
ALLOCATED = "hami.io/vgpu-devices-allocated"
PCIE_LEVELS = {10: "SYS", 20: "NODE", 30: "PHB", 40: "PXB", 50: "PIX", 60: "PIX"}


class Device(msgspec.Struct):
    """HAMi leaves out what is zero or false."""

    id: str
    count: int = 0
    devmem: int = 0
    devcore: int = 0
    type: str = ""
    numa: int = 0
    health: bool = False
    index: int = 0


class Scores(msgspec.Struct):
    uuid: str
    score: dict[str, int] = {}


def read(site: Site) -> Inventory | None:
    text = site.node.annotations.get(REGISTER, "").strip()
    if not text or not site.capacity(nvidia.GPU):  # the annotation outlives HAMi
        return None
    devices = sorted(_devices(text), key=lambda device: device.index)
    if not 0 < len(devices) == len({device.index for device in devices}) <= MOST_CARDS:
        raise Unreadable(f"The annotation {REGISTER} does not list each card once.")
    cards = {d.id: Card(d.index, d.id, d.devmem or None, d.devcore, d.health) for d in devices}
    offer = site.offer(nvidia.GPU, "slots", len(cards) / site.capacity(nvidia.GPU))
    offer.is_slot = True
    holders = [_holder(pod, cards, offer) for pod in site.pods if units(pod, nvidia.GPU)]
    slices = [each for one in holders for each in one.slices]
    healthy = {card.index for card in cards.values() if card.healthy}
    taken = sum(each.share for each in slices if each.card is None or each.card in healthy)
    found = Inventory(
        type=NodeType.SHARE,
        stack="HAMi",
        model=nvidia.model_of(site) or devices[0].type.removeprefix("NVIDIA-").replace("-", " "),
        cards=list(cards.values()),
        offers=[offer],
        holders=holders,
        allocated=sum(each.share for each in slices),
        unhealthy=len(cards) - len(healthy),
        spare=max(len(healthy) - taken, 0) if offer.spare else 0,
    )
    try:
        found.topology = _topology(site, devices)
    except Unreadable as error:
        found.problems = [str(error)]
    return found


def _devices(text: str) -> list[Device]:
    if text.startswith("["):
        return decode(text, list[Device], f"The annotation {REGISTER}")
    rows = [entry.split(",") for entry in text.split(":") if entry]
    if any(len(row) <= Device.__struct_fields__.index("health") for row in rows):
        raise Unreadable(f"The annotation {REGISTER} has an entry with too few fields.")
    try:
        return [
            msgspec.convert(
                {"index": position, **dict(zip(Device.__struct_fields__, row, strict=False))},
                Device,
                strict=False,
            )
            for position, row in enumerate(rows)
        ]
    except msgspec.ValidationError as error:
        raise Unreadable(f"The annotation {REGISTER} cannot be read: {error}.") from error


def _holder(pod: Pod, cards: dict[str, Card], offer: Offer) -> Holder:
    segments = pod.facts.annotations.get(ALLOCATED, "").removesuffix(";").split(";")
    containers = pod.facts.containers
    if len(segments) >= len(containers):  # init containers come first, and end before the rest
        steps = {n for n, each in enumerate(containers) if each.is_init and not each.is_sidecar}
        segments = [s for n, s in enumerate(segments) if n not in steps and s] or segments
    try:
        slices = [_slice(e, cards) for segment in segments for e in segment.split(":") if e]
        if len(slices) > units(pod, nvidia.GPU) * len(containers):
            raise ValueError("more slices than it asked for")
    except (KeyError, ValueError):
        problem = f"Its annotation {ALLOCATED} is not a list of this node's cards and amounts."
        return unit_holder(pod, [offer], problem=problem)
    return holder(pod, slices) if slices else unit_holder(pod, [offer])


def _slice(entry: str, cards: dict[str, Card]) -> Slice:
    uuid, _, memory, cores, *_ = entry.split(",")
    card = cards[uuid.partition("[")[0]]  # a MIG instance follows in brackets
    if not (card.memory and 0 <= int(memory) <= card.memory and 0 <= int(cores) <= 100):
        raise ValueError(entry)
    return Slice(int(memory) / card.memory, card.index, memory=int(memory), cores=int(cores))


def _topology(site: Site, devices: list[Device]) -> Topology | None:
    if not (text := site.node.annotations.get(SCORES)):
        return None
    rows: list[Scores] = decode(text, list[Scores], f"The annotation {SCORES}")
    scores = {row.uuid: row.score for row in rows}

    def link(one: Device, other: Device) -> str:
        nvlinks, level = divmod(scores.get(one.id, {}).get(other.id, 0), 100)
        return (
            "X" if one is other else f"NV{nvlinks}" if nvlinks > 0 else PCIE_LEVELS.get(level, "")
        )

    links = [[link(one, other) for other in devices] for one in devices]
    return Topology("HAMi's scores", links, numa=[str(device.numa) for device in devices])


STACK = Stack(read)
