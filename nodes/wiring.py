"""Which link matrix applies to a node, and how to draw it."""

from dataclasses import dataclass
from itertools import combinations
from math import cos, sin, tau

from msgspec.structs import replace

from nodes.inventory import Topology
from nodes.models import Wiring
from nodes.state import NodeState

TOPIC = "wiring"
MACHINE_LABELS = ("node.kubernetes.io/instance-type", "nvidia.com/gpu.machine")
RADIUS = 132
KINDS = {"PIX": "near", "PXB": "near", "PHB": "host", "NODE": "host", "SYS": "far"}


def likeness(node: NodeState) -> str | None:
    """Equal for nodes that are built alike; None if too little is known to tell."""
    if not (node.model and node.cards):
        return None
    machine = node.facts.label(*MACHINE_LABELS)
    return f"{len(node.cards)} x {node.model}" + (f" in {machine}" if machine else "")


def topology_of(node: NodeState, uploads: dict[str, Topology]) -> Topology | None:
    """An upload for this node, else one for its like, else what the cluster says."""
    advertised = node.inventory.topology
    for subject in (node.name, likeness(node)):
        uploaded = uploads.get(subject or "")
        if uploaded and len(uploaded.links) == len(node.cards):
            return replace(uploaded, bandwidth=advertised.bandwidth) if advertised else uploaded
    return advertised


def uploads_for(nodes: list[NodeState]) -> dict[str, Topology]:
    subjects = {subject for node in nodes for subject in (node.name, likeness(node))}
    return dict(Wiring.objects.filter(subject__in=subjects).values_list("subject", "topology"))


def kind_of(link: str) -> str:
    return "nvlink" if link.startswith("NV") else KINDS.get(link, "none")


@dataclass(frozen=True)
class Edge:
    one: int
    other: int
    link: str
    width: float

    @property
    def kind(self) -> str:
        return kind_of(self.link)


def corners(cards: int) -> list[tuple[float, float]]:
    """Clockwise round the origin, from the top."""
    angles = (tau * (index + 0.5) / cards for index in range(cards))
    return [(round(RADIUS * sin(a), 1), round(-RADIUS * cos(a), 1)) for a in angles]


def edges(topology: Topology) -> list[Edge]:
    """The slowest first, so that fast links are drawn on top."""
    pairs = [(a, b, topology.links[a][b]) for a, b in combinations(range(len(topology.links)), 2)]
    lanes = {link: int(link[2:]) for *_, link in pairs if link[2:].isdecimal()}
    most = max([2, *lanes.values()])
    thickest = 4.5 if len(lanes) > 1 else 2.5
    drawn = [
        Edge(one, other, link, round(thickest * lanes[link] / most, 1) if link in lanes else 1)
        for one, other, link in pairs
        if kind_of(link) != "none"
    ]
    return sorted(drawn, key=lambda edge: edge.width)
