from collections.abc import Collection, Iterable

import msgspec
from django.utils import timezone

from cluster import ownership
from cluster.mirrors import Mirror, Stage
from cluster.models import Owner, Pod
from cluster.pod_facts import PodObject
from cluster.resources import PODS, Resource
from cluster.signals import pods_changed
from core.db import upsert

_decode = msgspec.json.Decoder(PodObject).decode


class PodMirror(Mirror[Pod]):
    resources = [PODS]
    stage = Stage.PODS

    def parse(self, json: msgspec.Raw, resource: Resource) -> Pod:
        pod = _decode(json)
        owner = pod.metadata.owner
        return Pod(
            uid=pod.metadata.uid,
            resource_version=pod.metadata.resource_version,
            namespace=pod.metadata.namespace,
            name=pod.metadata.name,
            owner_uid=owner.uid if owner else "",
            job_id=None,
            node_name=pod.spec.node_name,
            phase=pod.status.phase,
            deleted_at=None,
            facts=pod.facts(),
        )

    def save(self, objects: list[Pod]) -> None:
        uids = {pod.owner_uid for pod in objects}
        jobs = {
            (uid, namespace): job_id
            for owners in (Owner.objects, Pod.objects)  # Spark's executors belong to a pod
            for uid, namespace, job_id in owners.filter(uid__in=uids).values_list(
                "uid", "namespace", "job_id"
            )
        }
        # Deleting a job with `--cascade=orphan` strips the reference, but not the history.
        orphans = Pod.objects.filter(uid__in=[pod.uid for pod in objects if not pod.owner_uid])
        former_jobs = dict(orphans.values_list("uid", "job_id"))
        for pod in objects:
            pod.job_id = jobs.get((pod.owner_uid, pod.namespace)) or former_jobs.get(pod.uid)
            jobs[pod.uid, pod.namespace] = pod.job_id
        upsert(Pod, objects)
        ownership.adopt_parts(objects)
        pods_changed.send(Pod, pods=objects)

    def remove(self, uids: Collection[str]) -> None:
        gone = Pod.objects.filter(uid__in=uids)
        gone.present().update(deleted_at=timezone.now())
        pods = list(gone)
        gone.filter(job_id=None).delete()
        pods_changed.send(Pod, pods=pods)

    def versions(self) -> Iterable[tuple[str, str]]:
        return Pod.objects.present().values_list("uid", "resource_version")
