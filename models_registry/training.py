"""Gives a training job that names a model its version, and keeps that in step with the job."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import transaction
from django.db.models import F
from django.dispatch import receiver
from django.utils import timezone

from jobs.kinds.base import MODEL_SOURCE, Family
from jobs.launch import planned_for
from jobs.models import Job, Transition
from jobs.signals import accepted, transitioned
from jobs.status import FINAL, Status
from models_registry import ledger
from models_registry.models import (
    ModelVersion,
    ModelVersionQuerySet,
    RegisteredModel,
    VersionStatus,
)
from teams import audit

# They leave the job unnamed, since a team may keep its members' jobs from one another.
AWAITED = VersionStatus.PENDING, "The job that trains it has not finished."
OUTCOMES: dict[str, tuple[VersionStatus, str]] = {
    Status.SUCCEEDED: (VersionStatus.READY, ""),
    Status.FAILED: (VersionStatus.FAILED, "The job that trained it failed."),
    Status.STOPPED: (VersionStatus.FAILED, "The job that trained it was stopped."),
}

logger = logging.getLogger(__name__)


@contextmanager
def _apart_from_jobs() -> Iterator[None]:
    """We run in the transactions of the watcher and of submissions, which must go on."""
    try:
        with transaction.atomic():
            yield
    except Exception:
        logger.exception("Could not bring the model registry in step with a job")


@receiver(accepted)
def _register(job: Job, **_: Any) -> None:
    # With a version of its own choosing, a job only says which one it made.
    if job.kind.family != Family.TRAINING or not job.model_name or job.model_version:
        return
    with _apart_from_jobs():
        if not ModelVersion.objects.filter(job=job).exists():
            _add_version(job)


def _add_version(job: Job) -> None:
    source = planned_for(job)[0].body["metadata"].get("annotations", {}).get(MODEL_SOURCE, "")
    version = ModelVersion(job=job, source=source, location=source)
    version.status, version.status_message = OUTCOMES.get(job.status, AWAITED)
    model, is_new = RegisteredModel.objects.get_or_create(
        namespace=job.namespace, name=job.model_name, defaults={"owner": job.owner}
    )
    with ledger.editing(model.pk) as model:
        if is_new:
            ledger.note(model, job.owner, "Created")
        ledger.add_version(model, job.owner, version)
    detail = f"version {version.number}, by the job {job.pk}"
    audit.record(
        job.owner, "model.version.create", model.name, namespace=job.namespace, detail=detail
    )


@receiver(transitioned)
def _follow_jobs(transitions: list[Transition], **_: Any) -> None:
    if trainers := [each.job_id for each in transitions if each.job.model_name]:
        with _apart_from_jobs():
            _settle(ModelVersion.objects.filter(job__in=trainers))


def catch_up() -> None:
    """Settles the versions whose job ended while we were failing."""
    _settle(ModelVersion.objects.filter(status=VersionStatus.PENDING, job__status__in=FINAL))


def _settle(versions: ModelVersionQuerySet) -> None:
    unready = versions.exclude(status=VersionStatus.READY).annotate(job_status=F("job__status"))
    for version in unready.order_by("model"):
        status, message = OUTCOMES.get(version.job_status, AWAITED)
        if status == version.status:
            continue
        with _apart_from_jobs(), ledger.editing(version.model_id) as model:
            row = model.versions.filter(pk=version.pk, status=version.status)
            if row.update(status=status, status_message=message, updated_at=timezone.now()):
                ledger.note(model, None, message.rstrip(".") or "Became ready", version.number)
