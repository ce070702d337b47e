"""Each poll's readings gather in Redis, and reach a pod's row every few minutes and at its end."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import ceil
from typing import Any
from uuid import UUID

import msgspec
from django.conf import settings
from django.dispatch import receiver

from cluster.models import Pod, Source
from cluster.resources import PODS
from core import live
from core.db import upsert
from jobs.history.models import GpuHistory
from jobs.history.traces import CardSample, Sample, Summary, Traces
from jobs.models import Job
from nodes.inventory import NodeType
from nodes.metrics import store
from nodes.metrics.charts import OF_A_CARD
from nodes.metrics.pod_charts import line_of
from nodes.signals import measured
from nodes.state import NodeState

WAITING = "history:waiting"  # pods, by the time of their oldest sample
POLLS_PER_WRITE = 60
MOST_WRITES = 1000
BATCH_SIZE = 100

_decode = msgspec.json.Decoder(Sample).decode_lines


def _key(pod_uid: str) -> str:
    return f"history:pod:{pod_uid}"


@receiver(measured)
def _gather(nodes: list[NodeState], **_: Any) -> None:
    # While the mirror is behind, a card may have changed hands without our knowing.
    if not Source.objects.is_current(PODS.name):
        return
    now = int(time.time())
    gather({uid: sample for node in nodes for uid, sample in _samples(node, now)})


def gather(samples: dict[str, Sample]) -> None:
    if not samples:
        return
    with store.connection().pipeline() as all_at_once:
        for uid, sample in samples.items():
            all_at_once.append(_key(uid), msgspec.json.encode(sample) + b"\n")
        all_at_once.zadd(WAITING, {uid: sample.at for uid, sample in samples.items()}, nx=True)
        all_at_once.execute()


def _samples(node: NodeState, now: int) -> Iterator[tuple[str, Sample]]:
    by_pod: defaultdict[tuple[str, UUID], list[CardSample]] = defaultdict(list)
    is_divided = node.inventory.type == NodeType.SHARE
    for card in node.cards:
        for tenant in card.tenants if card.has_reading else ():
            holder, is_sharing = tenant.holder, is_divided or tenant.slice.share < 1
            line = line_of(holder.key, card.reading, is_sharing=is_sharing)
            if line and holder.job_id and not tenant.is_assumed:
                label, reading = line
                figures = [getattr(reading, name) for name in OF_A_CARD]
                is_whole = card.sole_holder is holder
                by_pod[holder.uid, holder.job_id].append(
                    CardSample(label, figures, card.memory, is_whole)
                )
    for (uid, job_id), cards in by_pod.items():
        yield uid, Sample(now, job_id, cards)


def write_due() -> None:
    found: Any = store.connection().zrange(WAITING, 0, -1, withscores=True)
    waiting = {uid.decode(): since for uid, since in found}
    running = set(Pod.objects.active().exclude(job_id=None).values_list("pk", flat=True))
    due_since = time.time() - POLLS_PER_WRITE * settings.METRICS_POLL_SECONDS
    ended = [uid for uid in waiting if uid not in running]
    full = [uid for uid, since in waiting.items() if uid in running and since < due_since]
    due = [*ended, *full][:MOST_WRITES]
    for start in range(0, len(due), BATCH_SIZE):
        _write(due[start : start + BATCH_SIZE])


def _write(uids: list[str]) -> None:
    keys = [*map(_key, uids)]
    with store.connection().pipeline() as all_at_once:
        all_at_once.mget(keys)
        all_at_once.delete(*keys)
        all_at_once.zrem(WAITING, *uids)
        gathered, *_ = all_at_once.execute()
    # Another worker may have taken some first.
    taken = {uid: lines for uid, lines in zip(uids, gathered, strict=True) if lines}
    rows = _brought_up_to_date([*taken], [*taken.values()])
    upsert(GpuHistory, rows)
    live.publish(Job.topic_of(row.job_id) for row in rows)


def traces_of(pods: Sequence[Pod]) -> dict[str, Traces]:
    """By UID, with the samples that are not written yet."""
    uids = [pod.uid for pod in pods]
    gathered: Any = store.connection().mget(map(_key, uids)) if uids else []
    return {row.pk: row.traces for row in _brought_up_to_date(uids, gathered)}


def _brought_up_to_date(uids: list[str], gathered: list[bytes | None]) -> list[GpuHistory]:
    rows = GpuHistory.objects.in_bulk(uids)
    shortest = ceil(2 * settings.METRICS_POLL_SECONDS)  # polls jitter, and must skip no bucket
    for uid, lines in zip(uids, gathered, strict=True):
        if samples := _decode(lines or b""):
            new = GpuHistory(uid, samples[0].job_id, Summary(), Traces(shortest))
            row = rows.setdefault(uid, new)
            row.summary.add(samples)
            row.traces.add(samples)
    return list(rows.values())
