"""Forgets what is past its time, a batch at a call. Saved logs and news see to themselves."""

import shutil
from datetime import datetime, timedelta
from typing import Any

from django.apps import apps
from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import Exists, Model, OuterRef, Q, QuerySet
from django.utils import timezone

from cluster.models import Event, Owner, Pod
from jobs import progress
from jobs.models import Intent, Job, LogPart
from jobs.usage.models import Allocation
from teams.models import AuditEntry

MOST_JOBS = 200
MOST_ROWS = 5000


def forget_old() -> None:
    now = timezone.now()
    _delete_some(Session.objects.filter(expire_date__lt=now))
    has_pods = Exists(Pod.objects.filter(owner_uid=OuterRef("uid")))
    _delete_some(Owner.objects.filter(~has_pods, is_gone=True, job_id=None))
    if days := settings.EVENT_DAYS:
        _delete_some(Event.objects.filter(expired=True, last_seen_at__lt=now - timedelta(days)))
    if days := settings.AUDIT_DAYS:
        _delete_some(AuditEntry.objects.filter(at__lt=now - timedelta(days)))
    if days := settings.JOB_DAYS:
        _forget_jobs(before := now - timedelta(days))
        # Usage is reported from the tallies, which stay for good.
        _delete_some(Allocation.objects.filter(is_counted=True, ended_at__lt=before))


def _forgettable(before: datetime) -> QuerySet[Job]:
    of_it = {"job_id": OuterRef("pk")}
    return Job.objects.filter(
        Q(removed_at__lt=before) | Q(uid=None, stopped_at__lt=before),
        ~Exists(Pod.objects.present().filter(**of_it)),
        ~Exists(LogPart.objects.filter(**of_it).exclude(file="")),
        ~Q(
            pk__in=Allocation.objects.filter(is_counted=False).exclude(job_id=None).values("job_id")
        ),
        created_at__lt=before,
        intent=Intent.NONE,
        trained_version=None,
    )


def _forget_jobs(before: datetime) -> None:
    if not (jobs := list(_forgettable(before)[:MOST_JOBS])):
        return
    ids = [job.pk for job in jobs]
    with transaction.atomic():
        for subject in (Owner, Pod):
            uids = subject.objects.filter(job_id__in=ids).values("uid")
            Event.objects.filter(subject_uid__in=uids, expired=True).delete()
        for model in _tied_to_jobs_by_id():
            model._default_manager.filter(job_id__in=ids).delete()
        Job.objects.filter(pk__in=ids).delete()
        progress.announce(jobs)
    for job in jobs:  # on a disk, its logs have left their folders behind
        shutil.rmtree(settings.DATA_DIR / "files/logs" / str(job.pk), ignore_errors=True)


def _tied_to_jobs_by_id() -> list[type[Model]]:
    """They have no foreign key, since their rows may come before the job's."""
    return [
        model
        for model in apps.get_models()
        if model is not Allocation and any(f.name == "job_id" for f in model._meta.fields)
    ]


def _delete_some(rows: QuerySet[Any]) -> None:
    if keys := list(rows.values_list("pk", flat=True)[:MOST_ROWS]):
        rows.filter(pk__in=keys).delete()
