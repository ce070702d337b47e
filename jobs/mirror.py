from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import NamedTuple, TypeVar

import msgspec
from django.db.models import Q
from django.utils import timezone

from cluster import ownership
from cluster.mirrors import Mirror, Stage
from cluster.models import Owner
from cluster.objects import Metadata, Shape
from cluster.resources import Resource
from core.db import upsert
from jobs import kinds, owners, progress, secrecy
from jobs.kinds.base import Family, Kind
from jobs.launch import JOB_ID_LABEL
from jobs.lifecycle import orders
from jobs.models import Definition, Job
from jobs.status import Report

# An object is a part only of its own family's: a training job's TensorBoard is no part of it.
FAMILIES: defaultdict[tuple[str, str], set[Family]] = defaultdict(set)
for _kind in kinds.KINDS:
    for _each in (*_kind.resources, *_kind.parts):
        FAMILIES[_each.group, _each.kind].add(_kind.family)

T = TypeVar("T")


class Found(NamedTuple):
    metadata: Metadata
    report: Report
    json: str


class OwnerMirror(Mirror[T]):
    """A resource whose objects own pods, directly or through others."""

    stage = Stage.JOBS

    def as_owner(self, metadata: Metadata, job: Job | None = None) -> Owner:
        return Owner(
            uid=metadata.uid,
            resource_version=metadata.resource_version,
            source=self.name,
            namespace=metadata.namespace,
            parent_uid=self.parent_uid(metadata),
            job_id=job.pk if job else None,
        )

    def remove(self, uids: Collection[str]) -> None:
        Owner.objects.filter(uid__in=uids).update(is_gone=True)

    def versions(self) -> Iterable[tuple[str, str]]:
        present = Owner.objects.filter(source=self.name, is_gone=False)
        return present.values_list("uid", "resource_version")

    def parent_uid(self, metadata: Metadata) -> str:
        """The job, or part of one, of which this object is only a part."""
        if not (owner := metadata.owner):
            return ""
        own = FAMILIES[self.resources[0].group, self.resources[0].kind]
        theirs = FAMILIES.get((owner.api_version.rpartition("/")[0], owner.kind), set())
        return owner.uid if own & theirs else ""


class _AnyObject(Shape):
    metadata: Metadata


class PartMirror(OwnerMirror[Metadata]):
    def __init__(self, resource: Resource) -> None:
        self.resources = [resource]

    def parse(self, json: msgspec.Raw, resource: Resource) -> Metadata:
        return msgspec.json.decode(json, type=_AnyObject).metadata

    def parent_uid(self, metadata: Metadata) -> str:
        owner = metadata.owner  # a LeaderWorkerSet's workers belong to their leader's pod
        return owner.uid if owner and owner.kind == "Pod" else super().parent_uid(metadata)

    def save(self, objects: list[Metadata]) -> None:
        attached = ownership.record([self.as_owner(metadata) for metadata in objects])
        secrecy.mask_events(attached)  # they may have come first
        progress.refresh(attached)


class JobMirror(OwnerMirror[Found]):
    def __init__(self, kind: Kind) -> None:
        self.kind = kind
        self.resources = kind.resources
        self.optional_fields = kind.optional_fields

    def parse(self, json: msgspec.Raw, resource: Resource) -> Found:
        body = resource.manifest(**msgspec.json.decode(json))
        body["metadata"].pop("managedFields", None)
        with suppress(AttributeError, TypeError):  # the status may have any shape
            secrecy.mask_conditions(body)
        try:
            report = self.kind.report(body)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            # Its owner still needs to see it, and to be able to delete it.
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            report = Report(reason=f"This {resource.kind} is malformed: {cause}.")
        metadata = msgspec.convert(body["metadata"], Metadata)
        return Found(metadata, report, msgspec.json.encode(body).decode())

    def save(self, objects: list[Found]) -> None:
        roots = [found for found in objects if self._is_job(found.metadata)]
        jobs = dict(zip((found.metadata.uid for found in roots), self._rows(roots), strict=True))
        attached = ownership.record(
            [self.as_owner(found.metadata, jobs.get(found.metadata.uid)) for found in objects]
        )
        owners.link(jobs.values())
        orders.follow(self.kind, [(jobs[found.metadata.uid], found.json) for found in roots])
        latest = [Definition(job=jobs[found.metadata.uid], latest=found.json) for found in roots]
        upsert(Definition, latest, ["latest"])
        job_ids = {job.pk for job in jobs.values()}
        secrecy.mask_events(attached | job_ids)  # they may have come first
        progress.save(jobs.values())
        progress.refresh(attached - job_ids)

    def _is_job(self, metadata: Metadata) -> bool:
        if self.parent_uid(metadata):
            return False
        # One that has lost its labels is still the job that it was.
        return self.kind.is_job(metadata.labels) or Job.objects.filter(uid=metadata.uid).exists()

    def _rows(self, objects: list[Found]) -> Iterable[Job]:
        ours = Job.objects.locked().filter(resource=self.name)
        uids, names = ({getattr(f.metadata, key) for f in objects} for key in ("uid", "name"))
        known = ours.filter(Q(uid__in=uids) | Q(uid=None, name__in=names))
        # The watch may show an object before `launch` has recorded its UID.
        rows = {job.uid or (str(job.pk), job.namespace, job.name): job for job in known}
        for metadata, report, _ in objects:
            claim = (metadata.labels.get(JOB_ID_LABEL, ""), metadata.namespace, metadata.name)
            job = rows.get(metadata.uid) or rows.pop(claim, None) or self._made_elsewhere(metadata)
            job.uid = metadata.uid
            job.report = report
            job.name_model(metadata.labels)
            job.removed_at = None
            yield job

    def _made_elsewhere(self, metadata: Metadata) -> Job:
        return Job(
            type=kinds.type_of(self.name, metadata.labels),
            resource=self.name,
            namespace=metadata.namespace,
            name=metadata.name,
            created_at=metadata.creation_timestamp,
            arena_uid=owners.arena_uid_of(metadata),
        )

    def remove(self, uids: Collection[str]) -> None:
        super().remove(uids)
        jobs = list(Job.objects.locked().filter(uid__in=uids, removed_at=None))
        for job in jobs:
            job.removed_at = timezone.now()
        progress.save(jobs)
