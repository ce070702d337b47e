"""The one model of a node's GPUs, whichever stack advertises them.

Memory is in MiB. A share, a worth and the totals are in physical cards, so they may be fractions.
"""

from enum import StrEnum
from uuid import UUID

import msgspec
from msgspec.structs import replace

from cluster.requests import Requests

MOST_CARDS = 64


class Record(msgspec.Struct, omit_defaults=True, gc=False):
    pass


class NodeType(StrEnum):
    NORMAL = "Normal"
    EXCLUSIVE = "GPUExclusive"
    SHARE = "GPUShare"
    TOPOLOGY = "GPUTopology"

    @property
    def label(self) -> str:
        return {
            NodeType.NORMAL: "No GPUs",
            NodeType.EXCLUSIVE: "Exclusive",
            NodeType.SHARE: "Shared",
            NodeType.TOPOLOGY: "Topology-aware",
        }[self]


class Count(StrEnum):
    """How well we know the number of physical cards."""

    EXACT = "exact"
    ESTIMATED = "estimated"
    UNKNOWN = "unknown"


class Card(Record):
    index: int
    uuid: str = ""
    memory: float | None = None
    cores: int | None = None  # in percent, where the stack hands them out
    healthy: bool | None = None  # None where the node only tells how many are


class Slice(Record):
    """What one pod has of one card."""

    share: float = 1.0
    card: int | None = None  # None where Kubernetes does not record which
    card_uuid: str = ""  # where it records that instead
    memory: float | None = None
    cores: int | None = None
    profile: str = ""  # of a hardware partition


class Holder(Record):
    uid: str
    namespace: str
    name: str
    workload: str
    status: str
    slices: list[Slice]
    job_id: UUID | None = None
    visible_cards: list[int] = []
    problem: str = ""

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def gpus(self) -> float:
        return sum(each.share for each in self.slices)


class Offer(Record):
    """One resource that pods can ask the scheduler for."""

    resource: str
    noun: str  # for several units
    capacity: int
    allocatable: int
    allocated: int
    worth: float  # of one unit
    profile: str = ""
    is_slot: bool = False  # a spare one may be on a card whose memory is all taken

    @property
    def spare(self) -> int:
        return max(self.allocatable - self.allocated, 0)


class Topology(Record):
    source: str
    links: list[list[str]]  # between cards, in the words of nvidia-smi; "" where unknown
    bandwidth: list[list[float]] = []
    nics: list[str] = []
    nic_links: list[list[str]] = []  # a row per card
    numa: list[str] = []


class Inventory(Record):
    type: NodeType = NodeType.NORMAL
    stack: str = ""
    model: str = ""
    count: Count = Count.EXACT
    cards: list[Card] = []
    offers: list[Offer] = []
    holders: list[Holder] = []
    allocated: float = 0
    unhealthy: float = 0
    spare: float = 0  # free, if the node takes pods
    topology: Topology | None = None
    problems: list[str] = []
    requested: Requests = {}  # by all its pods, with or without GPUs

    def recounted(self, cards: int) -> "Inventory":
        """Corrects a guessed count by the number of cards that report metrics."""
        if self.count == Count.EXACT or len(self.offers) != 1 or not 0 < cards <= MOST_CARDS:
            return self
        (offer,) = self.offers
        # Unless the cards divide the units, some of them are just not reporting.
        if cards == len(self.cards) or not offer.capacity or offer.capacity % cards:
            return self
        if self.count == Count.ESTIMATED and self.unhealthy:  # and broken ones often do not
            return self
        worth = cards / offer.capacity
        scale = worth / offer.worth
        return replace(
            self,
            count=Count.ESTIMATED,
            cards=[Card(index) for index in range(cards)],
            offers=[replace(offer, worth=worth, noun="cards" if worth == 1 else "shares")],
            holders=[
                replace(holder, slices=[replace(s, share=s.share * scale) for s in holder.slices])
                for holder in self.holders
            ],
            allocated=self.allocated * scale,
            unhealthy=self.unhealthy * scale,
            spare=self.spare * scale,
        )
