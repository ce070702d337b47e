"""The segments of a shared card's bars: who, if known, and what fraction of the card."""

from nodes.cards import CardState, Tenant

Segments = list[tuple[Tenant | None, float]]


def allocated(tenants: list[Tenant]) -> Segments:
    return [(tenant, tenant.slice.share) for tenant in tenants]


def cores(card: CardState, tenants: list[Tenant]) -> Segments:
    return [(t, t.slice.cores / (card.card.cores or 100)) for t in tenants if t.slice.cores]


def used(card: CardState, tenants: list[Tenant]) -> Segments:
    """Memory. What no visible pod is known to use comes last, as one segment."""
    size = card.memory or 1
    per_pod = {tenant.holder.uid: tenant for tenant in tenants}.values()
    known = [(t, t.use.memory_used / size) for t in per_pod if t.use and t.use.memory_used]
    rest = (card.reading.memory_used or 0) / size - sum(fraction for _, fraction in known)
    return [*known, (None, rest)] if rest > 0.001 else [*known]
