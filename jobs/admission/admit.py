"""The one gate. It locks a namespace, decides, and commits before anything is created."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from django.db import transaction
from django.dispatch import receiver
from django.utils import timezone
from msgspec.structs import replace

from core.errors import Clash, Refusal
from jobs import launch, progress
from jobs.admission import changes, kueue
from jobs.admission.demand import demand_of
from jobs.admission.ledger import Ledger
from jobs.admission.line import Fate, Line, Outlook, outlook_of, waiting_in
from jobs.admission.models import Demand, Gate, Reservation, Wish
from jobs.kinds.base import Manifest
from jobs.models import Intent, Job
from jobs.status import FINAL, Status
from teams.models import User
from teams.quotas.actions import left_kueue, quota_of

LONGEST_LINE = 1000


@contextmanager
def locked(namespace: str) -> Iterator[None]:
    with transaction.atomic():
        Gate.objects.select_for_update().get_or_create(namespace=namespace)
        yield


def foresee(ledger: Ledger, owner: User | None, manifest: Manifest) -> Outlook:
    """What would become of a new job now. Refuses one that no waiting would help."""
    outlook = outlook_of(ledger, owner, demand_of(manifest))
    if outlook.fate == Fate.CANNOT_START:
        raise Refusal(
            f"This job could never start. {outlook.why} "
            "Change the job, or ask a site admin to change the quota."
        )
    return _unless_on_kueue(outlook, ledger)


def admit(job: Job, manifest: Manifest) -> None:
    """Inside `locked`, saves a new job: with the intent to create it, or else as QUEUING."""
    outlook = foresee(Ledger(job.namespace), job.owner, manifest)
    if (
        outlook.fate == Fate.WAITS
        and Reservation.objects.waiting(job.namespace).count() >= LONGEST_LINE
    ):
        raise Clash(f"{LONGEST_LINE:,} jobs already wait in {job.namespace}. Try again later.")
    _follow(job, outlook)
    progress.save([job])
    if not _is_kueues(job):
        _reserve(job, demand_of(manifest), job.intent_at)


def check_room(job: Job, demand: Demand) -> None:
    """Refuses unless the job could hold this now, instead of what it holds."""
    outlook = outlook_of(Ledger(job.namespace), job.owner, demand, job.pk)
    if outlook.fate != Fate.STARTS and not _is_kueues(job):
        raise Clash(f"There is no quota for that now. {outlook.why}")


@contextmanager
def readmitted(job: Job, manifest: Manifest, surge: Sequence[Wish] = ()) -> Iterator[None]:
    """Lets a job hold what `manifest` asks for, or refuses. Change its object inside the block.

    This is for resuming, scaling and updating, which do not wait in line and never pass it.
    `surge` is held as well, until the reservation starts to follow the job's report.
    """
    if _is_kueues(job):
        yield
        return
    demand = Demand([*demand_of(manifest).wishes, *surge])
    with locked(job.namespace):
        if Job.objects.select_for_update().get(pk=job.pk).is_finished:  # nothing would release it
            raise Clash("It has finished.")
        before = Reservation.objects.filter(job=job).first()
        if before and not before.granted_at:
            raise Clash("This job still waits for quota. Stop it, and submit the changed one.")
        check_room(job, demand)
        _reserve(job, demand, timezone.now())
    try:
        yield
    except Refusal:
        with locked(job.namespace):
            reservation = Reservation.objects.filter(job=job)
            if before:
                reservation.update(demand=before.demand, granted_at=before.granted_at)
            else:
                reservation.delete()
            changes.note([job.namespace])
        raise


def advance(namespace: str) -> list[Job]:
    """Admits the waiting jobs whose turn it is, in order. Creating them is up to the caller."""
    with locked(namespace):
        # A job that is being stopped has left the line by the time we get its row.
        rows = Job.objects.filter(pk__in=Reservation.objects.waiting(namespace).values("job"))
        reasons = dict(rows.select_for_update().order_by("pk").values_list("pk", "reason"))
        # A restored backup has jobs waiting that the cluster has got since.
        started = Reservation.objects.waiting(namespace).exclude(job__uid=None)
        started.update(granted_at=timezone.now())
        ledger = Ledger(namespace)
        news = {
            applicant.job_id: outlook
            for applicant, in_line in Line(ledger).walk(waiting_in(namespace))
            for outlook in [_unless_on_kueue(in_line, ledger)]
            if outlook.reason != reasons[applicant.job_id]
        }
        jobs = Job.objects.in_bulk(news)
        changed = [jobs[job_id] for job_id in news]
        for job in changed:
            _follow(job, news[job.pk])
        admitted = [job for job in changed if job.intent == Intent.CREATE]
        if queue := ledger.quota.kueue_queue:
            for job in admitted:
                kueue.hand_over(job, queue)
            changes.release(admitted)
        else:
            Reservation.objects.filter(job__in=admitted).update(granted_at=timezone.now())
        progress.save(changed)
    return admitted


@receiver(left_kueue)
def _count_what_kueue_holds(namespace: str, **_: Any) -> None:
    """It may start those jobs at any moment, so our line has to leave room for them."""
    with locked(namespace):
        jobs = Job.objects.filter(namespace=namespace, reservation=None).exclude(
            status__in=(*FINAL, Status.SUSPENDED)
        )
        for job in jobs:
            if job.report.queue and (planned := launch.planned_for(job)):
                _reserve(job, demand_of(planned[0]), timezone.now())


def _is_kueues(job: Job) -> bool:
    return bool(job.report.queue and quota_of(job.namespace).kueue_queue)


def _unless_on_kueue(outlook: Outlook, ledger: Ledger) -> Outlook:
    is_kueues_to_say = ledger.quota.kueue_queue and outlook.fate == Fate.WAITS
    return Outlook(Fate.STARTS) if is_kueues_to_say else outlook


def _follow(job: Job, outlook: Outlook) -> None:
    starts = outlook.fate == Fate.STARTS
    status = Status.PENDING if starts else Status.QUEUING
    job.report = replace(job.report, status=status, reason=outlook.reason)
    job.intent = Intent.CREATE if starts else Intent.NONE
    job.intent_at = timezone.now() if starts else None


def _reserve(job: Job, demand: Demand, granted_at: datetime | None) -> None:
    Reservation(job=job, namespace=job.namespace, demand=demand, granted_at=granted_at).save()
    changes.note([job.namespace])
