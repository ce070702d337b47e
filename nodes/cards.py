"""Joins what Kubernetes says of a node's cards with what the exporter says."""

from enum import StrEnum
from math import ceil

import msgspec

from nodes import xid
from nodes.inventory import Card, Holder, Inventory, Slice
from nodes.metrics.readings import BUSY_PERCENT, Reading, Use

NO_READING = Reading()


class State(StrEnum):
    BUSY = "busy"
    IDLE = "idle"
    HELD = "held"
    FREE = "free"
    UNCERTAIN = "uncertain"
    UNHEALTHY = "unhealthy"
    UNAVAILABLE = "unavailable"

    @property
    def label(self) -> str:
        longer = {"idle": "Held but idle", "held": "Held, no data", "uncertain": "May be held"}
        return longer.get(self, self.capitalize())


class Tenant(msgspec.Struct, gc=False):
    holder: Holder
    slice: Slice
    is_assumed: bool = False  # it has such a slice, but perhaps of another card
    use: Use | None = None


class CardState(msgspec.Struct, gc=False):
    card: Card
    reading: Reading
    tenants: list[Tenant] = []
    state: State = State.FREE
    is_unhealthy: bool = False
    is_assumed: bool = False  # one card is unhealthy, but perhaps another

    @property
    def uuid(self) -> str:
        return self.card.uuid or self.reading.uuid

    @property
    def has_reading(self) -> bool:
        return self.reading is not NO_READING

    @property
    def share(self) -> float:
        """How much of it is allocated."""
        return sum(tenant.slice.share for tenant in self.tenants)

    @property
    def sole_holder(self) -> Holder | None:
        """The pod that is known to have all of it."""
        if len(self.tenants) != 1 or self.reading.partitions:
            return None
        (tenant,) = self.tenants
        is_whole = tenant.slice.share == 1 and not tenant.slice.profile
        return tenant.holder if is_whole and not tenant.is_assumed else None

    @property
    def memory(self) -> float | None:
        """Partitions add up to less than the card."""
        if self.reading.partitions:
            return self.card.memory or self.reading.memory_total
        return self.reading.memory_total or self.card.memory

    @property
    def memory_percent(self) -> float | None:
        used, total = self.reading.memory_used, self.memory
        return min(100 * used / total, 100) if used is not None and total else None

    @property
    def is_busy(self) -> bool:
        return (self.reading.utilization or 0) >= BUSY_PERCENT

    @property
    def reports_a_fault(self) -> bool:
        return self.reading.healthy is False or self.reading.xid in xid.HARDWARE


def lay_out(
    inventory: Inventory, readings: list[Reading], *, takes_pods: bool
) -> tuple[list[CardState], list[Tenant]]:
    """The cards, and the slices that may be on any of them."""
    by_uuid = {reading.uuid: reading for reading in readings if reading.uuid}
    by_index = {reading.index: reading for reading in readings}
    cards = [
        CardState(card, by_uuid.get(card.uuid, NO_READING))
        if card.uuid and by_uuid
        else CardState(card, by_index.get(card.index, NO_READING))
        for card in inventory.cards
    ]
    loose = _seat_the_known(cards, inventory.holders)
    _mark_unhealthy(cards, ceil(round(inventory.unhealthy, 3)))
    unplaced = _seat_the_rest(cards, loose)
    is_open = takes_pods and any(offer.spare for offer in inventory.offers)
    for card in cards:
        for tenant in card.tenants:
            tenant.use = _use_of(tenant, card, has_unplaced=bool(unplaced))
        card.state = _state_of(card, is_open=is_open, has_unplaced=bool(unplaced))
    return cards, unplaced


def _seat_the_known(cards: list[CardState], holders: list[Holder]) -> list[Tenant]:
    by_index = {card.card.index: card for card in cards}
    loose: list[Tenant] = []
    for holder in holders:
        key = holder.key
        has_all = len(cards) == 1 or sum(s.share == 1 for s in holder.slices) == len(cards)
        named = cards if has_all else [card for card in cards if key in card.reading.pods]
        for position, part in enumerate(holder.slices):
            card = None
            if part.card is not None:
                card = by_index.get(part.card)
            elif part.card_uuid:
                card = next((card for card in cards if card.uuid == part.card_uuid), None)
            elif position < len(named) or (named and (part.profile or len(cards) == 1)):
                card = named[position % len(named)]
            (card.tenants if card else loose).append(Tenant(holder, part))
    return loose


def _mark_unhealthy(cards: list[CardState], count: int) -> None:
    for card in cards:
        card.is_unhealthy = card.card.healthy is False
    missing = count - sum(card.is_unhealthy for card in cards)
    if missing > 0:
        suspects = sorted(
            (card for card in reversed(cards) if not card.is_unhealthy),
            key=lambda c: (not c.reports_a_fault, bool(c.tenants), c.has_reading),
        )
        for card in suspects[:missing]:
            card.is_unhealthy = True
            card.is_assumed = not card.reports_a_fault and missing < len(suspects)


def _seat_the_rest(cards: list[CardState], loose: list[Tenant]) -> list[Tenant]:
    """Whoever needs a card to themselves gets the likeliest, so that the picture adds up."""
    if not loose:
        return []
    vacant = sorted(
        (card for card in cards if not card.tenants),
        key=lambda card: (card.is_unhealthy, -(card.reading.memory_used or 0)),
    )
    by_uuid: dict[str, CardState] = {}
    unplaced: list[Tenant] = []
    for tenant in loose:
        uuid = tenant.slice.card_uuid
        card = by_uuid.get(uuid)
        if not card and vacant and (uuid or tenant.slice.share == 1):
            card = vacant.pop(0)
        if card and uuid:
            by_uuid[uuid] = card
        tenant.is_assumed = bool(card)
        (card.tenants if card else unplaced).append(tenant)
    return unplaced


def _use_of(tenant: Tenant, card: CardState, *, has_unplaced: bool) -> Use | None:
    """Power counts only for a whole card, since nothing tells who draws it on a shared one."""
    reading, part = card.reading, tenant.slice
    if tenant.is_assumed or not card.has_reading:
        return None
    is_whole = part.share == 1
    is_alone = all(other.holder is tenant.holder for other in card.tenants)
    is_alone = is_alone and (is_whole or not has_unplaced)
    own = reading.pods.get(tenant.holder.key)
    if reading.partitions:  # without a profile, it takes turns on its partition
        own = own if part.profile or is_alone else None
    elif is_alone:
        own = Use(reading.utilization, reading.memory_used, card.memory)
    if not own:
        return None
    memory, power = part.memory or own.memory_total, reading.power if is_whole else None
    return Use(own.utilization, own.memory_used, memory, reading.temperature, power, reading.xid)


def _state_of(card: CardState, *, is_open: bool, has_unplaced: bool) -> State:
    if card.is_unhealthy:
        return State.UNHEALTHY
    if card.is_busy and (card.tenants or has_unplaced):
        return State.BUSY
    if card.tenants:
        return State.HELD if card.reading.utilization is None else State.IDLE
    if has_unplaced:
        return State.UNCERTAIN
    return State.FREE if is_open else State.UNAVAILABLE
