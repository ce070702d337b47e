"""Hands jobs to Kueue, and reads its verdict on them."""

from collections.abc import Collection, Iterable

import msgspec

from cluster.mirrors import Mirror, Stage
from cluster.objects import Condition, Metadata, Shape
from cluster.resources import Resource
from core.db import upsert
from jobs import drafts, kinds, launch, progress
from jobs.admission.models import Workload
from jobs.kinds.base import QUEUE_LABEL, Family, Manifest, Site
from jobs.models import Job
from teams.quotas.actions import WORKLOADS


def label(manifest: Manifest, queue: str, site: Site) -> None:
    kind = kinds.BY_RESOURCE[manifest.resource.name]
    # Kueue knows few kinds of service, but it can queue the pods of any.
    of_pods = kind.pod_metadata(manifest.body, site) if kind.family == Family.SERVING else []
    for metadata in (manifest.body["metadata"], *of_pods):
        metadata["labels"][QUEUE_LABEL] = queue


def hand_over(job: Job, queue: str) -> None:
    """For a job that was planned before its team had this queue, and is yet to be created."""
    label(launch.planned_for(job)[0], queue, drafts.current_site(job.pk))
    job.definition.save(update_fields=["manifests"])


class _Spec(Shape):
    active: bool = True


class _Status(Shape):
    conditions: list[Condition] = []


class _WorkloadObject(Shape):
    metadata: Metadata
    spec: _Spec = msgspec.field(default_factory=_Spec)
    status: _Status = msgspec.field(default_factory=_Status)

    def verdict(self) -> str:
        said = {(each.type, each.status): each.message for each in self.status.conditions}
        if not self.spec.active:
            return f"Its Kueue Workload is deactivated. {said.get(('Evicted', 'True'), '')}"
        if ("Admitted", "True") in said and ("Evicted", "True") not in said:
            return "Kueue has admitted it, and is about to start it."
        reports = [
            f"Kueue {verb}: {said[condition].rstrip('.')}."
            for condition, verb in [
                (("Evicted", "True"), "evicted it"),
                (("QuotaReserved", "False"), "says"),
            ]
            if condition in said
        ]
        if not reports and ("QuotaReserved", "True") in said:
            return "Kueue has reserved its quota, and waits for its admission checks."
        return " ".join(reports)


class WorkloadMirror(Mirror[Workload]):
    resources = WORKLOADS
    stage = Stage.PODS

    def parse(self, json: msgspec.Raw, resource: Resource) -> Workload:
        found = msgspec.json.decode(json, type=_WorkloadObject)
        owner = found.metadata.owner
        return Workload(
            uid=found.metadata.uid,
            resource_version=found.metadata.resource_version,
            namespace=found.metadata.namespace,
            name=found.metadata.name,
            owner_uid=owner.uid if owner else "",
            is_active=found.spec.active,
            verdict=found.verdict(),
        )

    def save(self, objects: list[Workload]) -> None:
        upsert(Workload, objects)
        _refresh([workload.owner_uid for workload in objects])

    def remove(self, uids: Collection[str]) -> None:
        gone = Workload.objects.filter(uid__in=uids)
        owner_uids = list(gone.values_list("owner_uid", flat=True))
        gone.delete()
        _refresh(owner_uids)

    def versions(self) -> Iterable[tuple[str, str]]:
        return Workload.objects.values_list("uid", "resource_version")


def _refresh(job_uids: list[str]) -> None:
    progress.refresh(list(Job.objects.filter(uid__in=job_uids).values_list("pk", flat=True)))
