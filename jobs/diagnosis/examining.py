"""The closer look that Celery takes: at the fleet for a waiting job, at logs for a failed one."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from uuid import UUID

from django.conf import settings
from django.core.cache import cache
from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from msgspec.structs import replace

from cluster.models import Pod
from cluster.scheduling import NodeRules
from core.db import upsert
from core.errors import Refusal
from jobs import drafts, progress
from jobs.diagnosis import failure, glance, waiting
from jobs.diagnosis.answer import Diagnosis
from jobs.diagnosis.fixes import fixes_for
from jobs.diagnosis.rules import HARDWARE, NODE_CAUSES
from jobs.diagnosis.tails import tails_of
from jobs.fit.shortage import Shortage, shortage_of
from jobs.kinds.options import PodOptions
from jobs.logs.archive import save_logs
from jobs.models import Job, JobQuerySet
from jobs.signals import diagnosed
from nodes import fleet, xid
from nodes.placement import Demand, Room, place, together

FRESH = timedelta(minutes=10)
OLD_FAILURES_A_POLL = 5
WAITS_AT_A_TIME = 100
SETTLING = timedelta(seconds=1)
# The scheduler's reasons that `nodes.placement` can put in better words.
WEIGHED = re.compile(r"Insufficient|Too many pods|untolerated taint|/selector|were unschedulable")

Findings = dict[UUID, tuple[Diagnosis, datetime | None]]  # each with when to look again

logger = logging.getLogger(__name__)


def _due() -> JobQuerySet:
    return Job.objects.filter(examine_at__lte=timezone.now())


def examine_waits() -> None:
    """Calls nothing. Jobs of the same shape share one pass over the fleet."""
    ids = list(_due().filter(needs_logs=False).values_list("pk"))
    shortages = Shortages(fleet.current().rooms if ids else [])
    for start in range(0, len(ids), WAITS_AT_A_TIME):
        batch = [job_id for (job_id,) in ids[start : start + WAITS_AT_A_TIME]]
        pods = defaultdict(list)
        for pod in Pod.objects.active().filter(job_id__in=batch):
            pods[pod.job_id].append(pod)
        findings: Findings = {}
        for job in Job.objects.filter(pk__in=batch):
            if job.diagnosis.basis.startswith(waiting.UNSCHEDULABLE):
                found = shortages.explain(job.in_rank_order(pods[job.pk]))
                findings[job.pk] = found, timezone.now() + glance.PATIENCE
            elif job.diagnosis.cause in (waiting.NO_PODS, waiting.UNSEEN):
                findings[job.pk] = waiting.out_of_patience(job, job.diagnosis), None
        _store(findings)


class Shortages:
    def __init__(self, rooms: list[Room]) -> None:
        self._rooms = rooms
        self._offered = {name for room in rooms for name in room.total}
        self._known: dict[str, Shortage | None] = {}

    def explain(self, pods: list[Pod]) -> Diagnosis:
        """Where the fleet shows no reason, the scheduler's own words stand."""
        seen = waiting.hindrance_of(pods, {}) or Diagnosis()
        said = " ".join(seen.evidence)
        if seen.cause != waiting.UNSCHEDULABLE or not (self._rooms and WEIGHED.search(said)):
            return seen
        demands = together(self._demands(pods, said))
        shapes = [demand.requests for demand in demands]
        placed = sum(bool(pod.node_name) and shapes == [pod.facts.requests] for pod in pods)
        if (key := repr((demands, placed))) not in self._known:
            placement = place(demands, self._rooms)
            self._known[key] = (
                shortage_of(demands, placement, self._rooms, placed) if placement.stuck else None
            )
        if found := self._known[key]:
            return replace(seen, cause=found.cause, summary=found.summary, advice=found.advice)
        return seen

    def _demands(self, pods: list[Pod], said: str) -> Iterator[Demand]:
        for facts in (pod.facts for pod in pods if not pod.node_name):
            # A resource that no node lists, and that the scheduler does not miss, is an extender's.
            requests = {k: n for k, n in facts.requests.items() if k in self._offered or k in said}
            yield Demand(requests, 1, facts.node_selector, facts.rules or NodeRules())


def examine_failures() -> None:
    """One job at a time, the newest first. Old failures, as of a first listing, are rationed."""
    while True:
        is_fresh = Q(finished_at=None) | Q(finished_at__gt=timezone.now() - FRESH)
        jobs = _due().filter(needs_logs=True).order_by("-finished_at")
        job = jobs.filter(is_fresh).first() or jobs.first()
        if not job or not (_is_fresh(job) or _take_ration()):
            return
        try:
            found = _examine(job)
        except Exception:  # or one odd job would hold up all the others
            logger.exception("Could not diagnose %s/%s", job.namespace, job.name)
            found = job.diagnosis
        if found is None:
            Job.objects.filter(pk=job.pk, examine_at=job.examine_at).update(
                examine_at=timezone.now() + SETTLING
            )
            continue
        again = None if job.is_finished else timezone.now() + failure.RECOVERED_AFTER
        _store({job.pk: (found, again)})


def _is_fresh(job: Job) -> bool:
    return not job.finished_at or timezone.now() - job.finished_at < FRESH


def _take_ration() -> bool:
    slots = (f"diagnosis/old/{slot}" for slot in range(OLD_FAILURES_A_POLL))
    return any(cache.add(slot, True, settings.CLUSTER_POLL_SECONDS) for slot in slots)


def _examine(job: Job) -> Diagnosis | None:
    """None asks for a second try, since a log cannot be opened while its container restarts."""
    found, now = job.diagnosis, fleet.current()
    if not job.is_finished:  # time alone may have cleared it
        with transaction.atomic():
            progress.refresh([job.pk])
    elif _is_fresh(job):
        with suppress(Refusal):
            save_logs(job)
    culprit = _culprit(job) if found.pod else None
    lacks_log = found.pod and not job.is_finished and not (culprit and culprit.tail)
    if lacks_log and cache.add(f"diagnosis/tried/{job.pk}/{found.basis}", True):
        return None
    if culprit:
        found = _with_xids(replace(failure.describe(job, culprit), basis=found.basis), now)
    with suppress(Refusal, ValueError):  # its options are no longer valid
        spec = drafts.restore(job.definition.spec) if job.definition.spec else None
        if isinstance(spec, PodOptions) and job.is_finished:
            return replace(found, fixes=list(fixes_for(found, spec, now)))
    return found


def _culprit(job: Job) -> failure.Suspect | None:
    pods = job.ranked_pods()
    if not (suspects := failure.suspects_of(job, pods)):
        return None
    survivors = failure.survivors_of(pods, suspects) if job.is_finished else []
    return failure.culprit_of(suspects, survivors, tails_of(job, suspects + survivors))


def _with_xids(found: Diagnosis, now: fleet.Fleet) -> Diagnosis:
    """A card repeats its last XID long after the event, so that is only ever a hint."""
    node = now.by_name.get(found.node)
    codes = [code for code in (node.xids if node else []) if code in xid.HARDWARE]
    if not codes or found.cause not in NODE_CAUSES:
        return found
    hint = f"A card on {found.node} reports XID {codes[0]} ({xid.HARDWARE[codes[0]]})"
    doubt = "" if found.cause == HARDWARE.cause else ", which may be the cause, or may be older"
    return replace(found, advice=f"{found.advice} {hint}{doubt}.")


def _store(findings: Findings) -> None:
    """A finding whose job has moved on meanwhile is dropped."""
    with transaction.atomic():
        jobs = Job.objects.locked().filter(pk__in=findings)
        current = [job for job in jobs if job.diagnosis.basis == findings[job.pk][0].basis]
        before = {job.pk: job.diagnosis for job in current}
        for job in current:
            found, job.examine_at = findings[job.pk]
            glance.adopt(job, replace(found, remark=job.diagnosis.remark, is_provisional=False))
        upsert(Job, current, ["diagnosis", "reason", "failed_on", "examine_at"])
        progress.announce([job for job in current if job.diagnosis != before[job.pk]])
        for job in current:
            if before[job.pk].is_provisional:
                diagnosed.send(Job, job=job)
