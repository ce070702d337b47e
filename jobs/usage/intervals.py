"""Records when each pod held GPUs. Where the end is in doubt, it takes the earlier one."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.db.models import Exists, OuterRef
from django.dispatch import receiver
from django.utils import timezone

from cluster.models import Pod, Source
from cluster.resources import PODS
from cluster.signals import pods_changed
from core.db import upsert
from jobs.usage.models import Allocation
from nodes.resources import gpu_units


def record(pods: Iterable[Pod]) -> None:
    """Pods that have an interval already are left alone."""
    rows = [
        Allocation(
            pod_uid=pod.uid,
            namespace=pod.namespace,
            node_name=pod.node_name,
            devices={name: n for name, n in pod.facts.requests.items() if "/" in name},
            started_at=start,
            ended_at=None if pod.is_active else max(start, end or start),
        )
        for pod in pods
        for start in [pod.facts.bound_at or pod.facts.started_at or pod.facts.created_at]
        for end in [_reported_end(pod) or pod.facts.settled_at]
    ]
    upsert(Allocation, rows, fields=[])


def record_listed() -> None:
    """For the pods that the watcher passed over to finish its listing sooner."""
    bound = Pod.objects.present().exclude(node_name="")
    missed = list(bound.filter(~Exists(Allocation.objects.filter(pk=OuterRef("pk")))))
    record(pod for pod in missed if gpu_units(pod.facts.requests))


def close(ended: dict[str, Pod], source: Source) -> None:
    # A pod that vanished while we were away held its GPUs for sure only until we left.
    last_look = timezone.now() if source.is_current else source.confirmed_at or timezone.now()
    rows = list(Allocation.objects.filter(pk__in=ended, ended_at=None))
    for row in rows:
        pod = ended[row.pod_uid]
        end = _reported_end(pod) or min(last_look, pod.facts.killed_by or last_look)
        row.ended_at = max(end, row.started_at)
    Allocation.objects.bulk_update(rows, ["ended_at"])


def _reported_end(pod: Pod) -> datetime | None:
    end = pod.facts.finished_at if pod.phase in Pod.FINAL_PHASES else None
    return end and min(end, timezone.now())  # a node's clock may be wrong


@receiver(pods_changed)
def _follow_pods(pods: list[Pod], **_: Any) -> None:
    if not (bound := [pod for pod in pods if pod.node_name]):
        return
    source = Source.objects.get(name=PODS.name)
    close({pod.uid: pod for pod in bound if not pod.is_active}, source)
    if source.state == Source.State.LISTING:
        bound = [pod for pod in bound if pod.deleted_at]
    record(pod for pod in bound if gpu_units(pod.facts.requests))
