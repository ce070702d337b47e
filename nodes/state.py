from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

from nodes.cards import CardState, Tenant, lay_out
from nodes.facts import NodeFacts
from nodes.figures import Figures
from nodes.inventory import Count, Holder, Inventory, NodeType
from nodes.metrics.readings import Reading, Use
from nodes.placement import CORDON, Room

T = TypeVar("T")

UNKNOWN_MODEL = "Unknown model"


class NodeState:
    """A node at one moment, with its readings. It never changes, so all viewers can share it."""

    def __init__(
        self, name: str, facts: NodeFacts, advertised: Inventory, readings: list[Reading]
    ) -> None:
        self.name = name
        self.facts = facts
        self.advertised = advertised
        self.readings = readings
        self.inventory = advertised.recounted(len(readings))
        self._derived: dict[Callable[..., Any], Any] = {}

    def derived(self, derive: Callable[["NodeState"], T]) -> T:
        """Works something out once for this state."""
        if derive not in self._derived:
            self._derived[derive] = derive(self)
        return self._derived[derive]

    def measured(self, readings: list[Reading]) -> "NodeState":
        return NodeState(self.name, self.facts, self.advertised, readings)

    @cached_property
    def takes_pods(self) -> bool:
        return self.facts.takes_pods

    @cached_property
    def pool(self) -> str:
        return self.facts.pool

    @cached_property
    def model(self) -> str:
        reported = (reading.model.replace("-", " ") for reading in self.readings)
        return self.inventory.model or next(reported, "")

    @cached_property
    def model_label(self) -> str:
        """Empty only for a node without GPUs."""
        return "" if self.inventory.type == NodeType.NORMAL else self.model or UNKNOWN_MODEL

    @property
    def is_counted(self) -> bool:
        return self.inventory.count != Count.UNKNOWN

    @cached_property
    def problems(self) -> list[str]:
        """For anyone to read: the details of a pod's problem are its team's business."""
        if any(holder.problem for holder in self.inventory.holders):
            return [*self.inventory.problems, "A pod's GPU annotations cannot be read."]
        return self.inventory.problems

    @cached_property
    def _layout(self) -> tuple[list[CardState], list[Tenant]]:
        return lay_out(self.inventory, self.readings, takes_pods=self.takes_pods)

    @property
    def cards(self) -> list[CardState]:
        return self._layout[0]

    @property
    def unplaced(self) -> list[Tenant]:
        return self._layout[1]

    def cards_of(self, holder: Holder) -> list[int]:
        """Those that it is known to be on."""
        return [
            card.card.index
            for card in self.cards
            if any(tenant.holder is holder and not tenant.is_assumed for tenant in card.tenants)
        ]

    @cached_property
    def uses(self) -> dict[str, dict[int, Use]]:
        """Each pod's own use, by its UID and then by card."""
        uses: defaultdict[str, dict[int, Use]] = defaultdict(dict)
        for card in self.cards:
            for tenant in card.tenants:
                if tenant.use:
                    uses[tenant.holder.uid][card.card.index] = tenant.use
        return dict(uses)

    @cached_property
    def figures(self) -> Figures:
        inventory = self.inventory
        if not self.is_counted:
            return Figures(uncounted_nodes=1)
        return Figures.of(
            [card.reading for card in self.cards],
            total=len(inventory.cards),
            allocated=inventory.allocated,
            unhealthy=inventory.unhealthy,
            free=inventory.spare if self.takes_pods else 0,
            estimated_nodes=inventory.count == Count.ESTIMATED,
        )

    @cached_property
    def holdings(self) -> list[tuple[Holder, Figures]]:
        return [
            (holder, Figures.of(self.uses.get(holder.uid, {}).values(), allocated=holder.gpus))
            for holder in (self.inventory.holders if self.is_counted else [])
        ]

    @property
    def xids(self) -> list[int]:
        return sorted({reading.xid for reading in self.readings if reading.xid})

    @cached_property
    def room(self) -> Room:
        facts, requested = self.facts, self.inventory.requested
        free = {name: have - requested.get(name, 0) for name, have in facts.allocatable.items()}
        free |= {offer.resource: offer.spare for offer in self.inventory.offers}
        total = facts.allocatable | {each.resource: each.capacity for each in self.inventory.offers}
        taints = [*facts.taints, CORDON] if facts.cordoned else facts.taints
        slots = [offer.resource for offer in self.inventory.offers if offer.is_slot]
        return Room(self.name, free, total, facts.labels, taints, facts.readiness == "Ready", slots)
