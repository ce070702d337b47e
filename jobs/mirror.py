from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import msgspec
from django.db.models import Q
from django.utils import timezone

from cluster import ownership
from cluster.mirrors import Mirror, Stage
from cluster.models import Owner
from cluster.objects import Metadata
from cluster.resources import Resource
from core.db import upsert
from jobs import owners, progress
from jobs.kinds import KINDS
from jobs.kinds.base import Kind
from jobs.launch import JOB_ID_LABEL
from jobs.models import Definition, Job
from jobs.status import Report

JOB_KINDS = {(resource.group, resource.kind) for kind in KINDS for resource in kind.resources}


class Found(NamedTuple):
    metadata: Metadata
    report: Report
    json: str

    @property
    def parent_uid(self) -> str:
        """The job of which this object is only a part, if any."""
        owner = self.metadata.owner
        if owner and (owner.api_version.rpartition("/")[0], owner.kind) in JOB_KINDS:
            return owner.uid
        return ""


class JobMirror(Mirror[Found]):
    stage = Stage.JOBS

    def __init__(self, kind: Kind[Any]) -> None:
        self.kind = kind
        self.resources = kind.resources

    def parse(self, json: msgspec.Raw, resource: Resource) -> Found:
        body = msgspec.json.decode(json)
        body["metadata"].pop("managedFields", None)
        try:
            report = self.kind.report(body)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            # Its owner still needs to see it, and to be able to delete it.
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            report = Report(reason=f"This {resource.kind} is malformed: {cause}.")
        whole = {"apiVersion": resource.api_version, "kind": resource.kind, **body}
        metadata = msgspec.convert(body["metadata"], Metadata)
        return Found(metadata, report, msgspec.json.encode(whole).decode())

    def save(self, objects: list[Found]) -> None:
        roots = [found for found in objects if not found.parent_uid]
        jobs = dict(zip((found.metadata.uid for found in roots), self._rows(roots), strict=True))
        attached = ownership.record(
            [
                Owner(
                    uid=found.metadata.uid,
                    resource_version=found.metadata.resource_version,
                    source=self.name,
                    namespace=found.metadata.namespace,
                    parent_uid=found.parent_uid,
                    job_id=None if found.parent_uid else jobs[found.metadata.uid].pk,
                )
                for found in objects
            ]
        )
        owners.link(jobs.values())
        progress.save(jobs.values())
        latest = [Definition(job=jobs[found.metadata.uid], latest=found.json) for found in roots]
        upsert(Definition, latest, ["latest"])
        progress.refresh(attached - {job.pk for job in jobs.values()})

    def _rows(self, objects: list[Found]) -> Iterable[Job]:
        ours = Job.objects.select_for_update().filter(resource=self.name)
        uids, names = ({getattr(f.metadata, key) for f in objects} for key in ("uid", "name"))
        known = ours.filter(Q(uid__in=uids) | Q(uid=None, name__in=names))
        # The watch may show an object before `launch` has recorded its UID.
        rows = {job.uid or (str(job.pk), job.namespace, job.name): job for job in known}
        for metadata, report, _ in objects:
            claim = (metadata.labels.get(JOB_ID_LABEL, ""), metadata.namespace, metadata.name)
            job = rows.get(metadata.uid) or rows.pop(claim, None) or self._made_elsewhere(metadata)
            job.uid = metadata.uid
            job.report = report
            job.removed_at = None
            yield job

    def _made_elsewhere(self, metadata: Metadata) -> Job:
        return Job(
            type=self.kind.type,
            resource=self.name,
            namespace=metadata.namespace,
            name=metadata.name,
            created_at=metadata.creation_timestamp,
            arena_uid=owners.arena_uid_of(metadata),
        )

    def remove(self, uids: Collection[str]) -> None:
        Owner.objects.filter(uid__in=uids).update(is_gone=True)
        jobs = list(Job.objects.select_for_update().filter(uid__in=uids, removed_at=None))
        for job in jobs:
            job.removed_at = timezone.now()
        progress.save(jobs)

    def versions(self) -> Iterable[tuple[str, str]]:
        present = Owner.objects.filter(source=self.name, is_gone=False)
        return present.values_list("uid", "resource_version")
