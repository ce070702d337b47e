"""Follows which jobs are idle. Any doubt ends a spell, so that it starts again from nothing."""

from collections import Counter
from collections.abc import Iterable
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.dispatch import receiver
from django.utils import timezone

from cluster.models import Source
from cluster.resources import PODS
from core import live
from core.db import upsert
from jobs import kinds
from jobs.kinds.base import Family
from jobs.models import Job
from jobs.status import Status
from jobs.waste.models import IdleSpell
from nodes.cards import CardState
from nodes.signals import measured
from nodes.state import NodeState


def longest_gap() -> timedelta:
    return timedelta(seconds=max(4 * settings.METRICS_POLL_SECONDS, 30))


def idle_cards(nodes: Iterable[NodeState]) -> Iterable[tuple[UUID, CardState]]:
    """Those that one job's pod has to itself, and that were measured as idle."""
    for node in nodes:
        for card in node.cards if node.is_counted else ():
            holder = card.sole_holder
            is_idle = card.reading.utilization is not None and not card.is_busy
            if is_idle and holder and holder.job_id:
                yield holder.job_id, card


def idle_jobs(nodes: list[NodeState]) -> set[UUID]:
    """A service that waits for requests is doing its work, and is left out."""
    idle = Counter(job_id for job_id, _ in idle_cards(nodes))
    if not idle or not Source.objects.is_current(PODS.name):
        return set()
    held = Counter(h.job_id for node in nodes for h in node.inventory.holders for _ in h.slices)
    running = Job.objects.filter(pk__in=idle, status=Status.RUNNING)
    running = running.exclude(type__in=kinds.types_in(Family.SERVING))
    return {
        job_id
        for job_id, allocated in running.values_list("pk", "allocated_gpus")
        if idle[job_id] >= max(held[job_id], allocated)
    }


@receiver(measured)
def _follow_readings(nodes: list[NodeState], **_: Any) -> None:
    now, idle = timezone.now(), idle_jobs(nodes)
    spells = dict(IdleSpell.objects.values_list("pk", "seen_at"))
    if not (idle or spells):
        return
    over = [pk for pk, seen_at in spells.items() if pk not in idle or now - seen_at > longest_gap()]
    with transaction.atomic():
        IdleSpell.objects.filter(pk__in=over).delete()
        upsert(
            IdleSpell, [IdleSpell(job_id=pk, since=now, seen_at=now) for pk in idle], ["seen_at"]
        )
        live.publish(map(Job.topic_of, over))
