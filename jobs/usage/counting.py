"""Brings the tallies up to now, from the allocation intervals and the latest readings."""

from datetime import datetime, timedelta
from statistics import fmean
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from cluster.models import Pod, Source
from cluster.resources import PODS
from core.db import upsert
from jobs.models import Job
from jobs.usage import intervals, tallies
from jobs.usage.models import Allocation, Books
from jobs.usage.tallies import Hours, Journal
from nodes import fleet
from nodes.inventory import Holder
from nodes.metrics.readings import BUSY_PERCENT
from nodes.resources import gpu_units
from nodes.stacks import kai
from nodes.state import UNKNOWN_MODEL, NodeState

BATCH_SIZE = 2000
ATTACHED_WITHIN = timedelta(minutes=3)


def count() -> None:
    """Does nothing while the mirror is behind: it catches up later, knowing what happened."""
    now = timezone.now()
    watched = Source.objects.exclude(started_at=None).in_bulk()
    pods = watched.get(PODS.name)
    is_listing = any(source.state == Source.State.LISTING for source in watched.values())
    if is_listing or not (pods and pods.started_at and pods.is_current):
        return
    previous = Books.get().counted_until
    if previous and previous >= now:
        return
    if not previous or previous < pods.started_at:
        intervals.record_listed()
    current = fleet.current()
    holders = {h.uid: h for node in current.by_name.values() for h in node.inventory.holders}
    # Some stacks hand out GPUs without any request, so only the node tells who holds them.
    running = Allocation.objects.filter(is_counted=False).values_list("pk", flat=True)
    intervals.record(Pod.objects.active().filter(uid__in=holders.keys() - set(running)))

    allocations = list(countable(now))
    journal = Journal()
    since = {a.pk: previous if a.account_id and previous else a.started_at for a in allocations}
    adopted = _newly_owned()
    new = [each for each in allocations if not each.account_id or each.pk in adopted]
    for start in range(0, len(new), BATCH_SIZE):
        _attribute(new[start : start + BATCH_SIZE], journal, current.by_name, holders)
    readings = _readings(current, now)
    # One reading speaks for the time since the last count, but not for an outage.
    sampled_from = now - timedelta(seconds=2 * settings.USAGE_SECONDS)
    for each in allocations:
        assert each.account_id
        journal.add(each.account_id, since[each.pk], each.ended_at or now, Hours(each.cards))
        if not each.ended_at and (of_a_card := readings.get(each.pk)):
            begin, reading = max(since[each.pk], sampled_from), Hours().plus(of_a_card, each.cards)
            journal.add(each.account_id, begin, now, reading)
            if each.job_id and reading.idle:
                journal.add_idle(each.job_id, begin, now, reading.idle)
    changed, idle_days = journal.tallies(), journal.idle_days()

    ended = [each for each in allocations if each.ended_at]
    for each in ended:
        each.is_counted = True
    with transaction.atomic():
        # Only one of two counts that overlap gets past this.
        if Books.objects.filter(counted_until=previous).update(counted_until=now):
            upsert(Allocation, list({*new, *ended}), ["job_id", "account", "cards", "is_counted"])
            tallies.save(changed)
            tallies.save_idle(idle_days)


def countable(now: datetime) -> QuerySet[Allocation]:
    """A new pod may be mirrored before its job, so it gets time to tell whose hours these are."""
    unclaimed = Pod.objects.filter(pk=OuterRef("pk"), job_id=None).exclude(owner_uid="")
    is_early = Q(Exists(unclaimed), account=None, started_at__gt=now - ATTACHED_WITHIN)
    return Allocation.objects.filter(~is_early, is_counted=False, started_at__lte=now)


def _newly_owned() -> set[str]:
    """Running pods that count as nobody's, although their job has got an owner since."""
    owned = Job.objects.filter(pk=OuterRef("job_id")).exclude(owner=None)
    running = Allocation.objects.filter(is_counted=False, ended_at=None)
    return set(running.filter(Exists(owned), account__user_id=0).values_list("pk", flat=True))


def _attribute(
    allocations: list[Allocation],
    journal: Journal,
    nodes: dict[str, NodeState],
    holders: dict[str, Holder],
) -> None:
    pods = Pod.objects.filter(uid__in=[each.pk for each in allocations])
    job_ids = dict(pods.values_list("uid", "job_id"))
    owned = Job.objects.filter(pk__in=pods.values("job_id")).exclude(owner=None)
    columns = owned.values_list("pk", "owner__pk", "owner__username")
    owners: dict[UUID | None, tuple[Any, Any]] = {row[0]: row[1:] for row in columns}
    for each in allocations:
        node = nodes.get(each.node_name)
        each.job_id = job_ids.get(each.pk)
        each.cards = _cards(each, node, holders.get(each.pk))
        user_id, username = owners.get(each.job_id, (0, ""))
        model = (node and node.model) or UNKNOWN_MODEL
        each.account_id = journal.account_of(each.namespace, user_id, username, model)


def _cards(allocation: Allocation, node: NodeState | None, holder: Holder | None) -> float:
    if holder and node and node.is_counted:
        return holder.gpus
    if allocation.namespace in kai.RESERVATION_NAMESPACES:
        return 0  # it holds the card for others, who are counted
    offers = node.inventory.offers if node and node.is_counted else []
    worth = sum(offer.worth * allocation.devices.get(offer.resource, 0) for offer in offers)
    return worth or gpu_units(allocation.devices)


def _readings(current: fleet.Fleet, now: datetime) -> dict[str, Hours]:
    """By pod, for an hour of one of its cards. Those kept through an outage do not count."""
    age = now.timestamp() - (current.measured_at or 0)
    if age > settings.USAGE_SECONDS:
        return {}
    return {
        uid: Hours(0, 1, fmean(known) / 100, fmean(each < BUSY_PERCENT for each in known))
        for node in current.by_name.values()
        for uid, uses in node.uses.items()
        if (known := [use.utilization for use in uses.values() if use.utilization is not None])
    }
