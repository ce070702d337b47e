"""Between versions and jobs, which name them by the labels `modelName` and `modelVersion`."""

import hashlib
import re

from django.db.models import Q
from django.urls import reverse
from django.utils.text import slugify

from jobs import kinds
from jobs.kinds import values
from jobs.kinds.base import Family
from jobs.models import Job, JobQuerySet
from models_registry.models import ModelVersion, RegisteredModel
from teams.access import Scope

DEPLOY_TYPE = "custom-serving"
EVALUATE_TYPE = "evaluatejob"


def label_of(name: str) -> str:
    """What jobs call a model: its name, or else a label that no other name gets."""
    if re.fullmatch(values.LABEL, name, re.ASCII):
        return name
    return f"{_stem(name)}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def _stem(name: str) -> str:
    stem = slugify(re.sub(r"[_.]", "-", name))[:24].strip("-")
    return stem if stem[:1].isalpha() else f"model-{stem}".rstrip("-")


def _labels(version: ModelVersion) -> list[str]:
    return [label_of(name) for name in version.names]


def jobs_of(version: ModelVersion, family: Family, scope: Scope) -> JobQuerySet:
    """Newest first. A service that is no longer in the cluster serves nothing."""
    names = Q(model_name__in=_labels(version), model_version=str(version.number))
    its_own = Job.objects.filter(names | Q(pk=version.job_id) if version.job_id else names)
    jobs = its_own.visible_to(scope).filter(
        namespace=version.model.namespace,
        type__in=kinds.types_in(family),
    )
    return (jobs.holding_names() if family == Family.SERVING else jobs).order_by("-created_at")


def named_by(job: Job) -> ModelVersion | RegisteredModel | None:
    """The version that a job makes or uses, or else its model."""
    versions = ModelVersion.objects.filter(model__namespace=job.namespace).select_related("model")
    if made := versions.filter(job=job).first():
        return made
    if job.model_version.isdecimal():
        for version in versions.filter(number=int(job.model_version)):
            if job.model_name in _labels(version):
                return version
    return RegisteredModel.objects.filter(namespace=job.namespace, name=job.model_name).first()


def new_job_url(version: ModelVersion, job_type: str, suffix: str = "") -> str:
    """The New job form, filled in."""
    model = version.model
    fields = {
        "type": job_type,
        "namespace": model.namespace,
        "name": f"{_stem(model.name)}{suffix}",
        "version": f"v{version.number}",  # of a service, so that it starts beside the others
        "modelName": label_of(model.name),
        "modelVersion": version.number,
        "modelPath": version.location,
    }
    return reverse("jobs:new", query=fields)
