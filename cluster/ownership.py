"""Attaches pods to jobs through owner UIDs, in whichever order the objects arrive.

Anyone can write any UID into an owner reference, so a reference counts only within its namespace,
as it does for the garbage collector.
"""

from uuid import UUID

from django.db.models import OuterRef, QuerySet

from cluster.models import Owner, Pod
from cluster.signals import pods_attached
from core.db import upsert


def record(owners: list[Owner]) -> set[UUID]:
    """Stores owners and passes job ids down to parts and pods. Returns the jobs that got parts.

    A job's own object comes with its `job_id`; a part comes with its `parent_uid`.
    """
    upsert(Owner, owners)
    family = {owner.uid for owner in owners}
    parts = {owner.uid for owner in owners if owner.parent_uid}
    parent = Owner.objects.filter(uid=OuterRef("parent_uid"), namespace=OuterRef("namespace"))
    inherited: set[UUID] = set()
    while True:
        children = Owner.objects.filter(parent_uid__in=family, job_id=None)
        heirs = Owner.objects.filter(uid__in=parts, job_id=None) | children
        heirs = heirs.annotate(inheritance=parent.values("job_id")).exclude(inheritance=None)
        ready = dict(heirs.values_list("uid", "inheritance"))
        if not ready:
            break
        Owner.objects.filter(uid__in=ready).update(job_id=parent.values("job_id"))
        family.update(ready)
        inherited.update(ready.values())

    _attach(Pod.objects.filter(owner_uid__in=family), Owner)
    # Spark's executors belong to its driver pod.
    _attach(Pod.objects.filter(owner_uid__in=Pod.objects.filter(owner_uid__in=family)), Pod)
    return inherited


def _attach(pods: QuerySet[Pod], owners: type[Owner | Pod]) -> None:
    owner = owners.objects.filter(uid=OuterRef("owner_uid"), namespace=OuterRef("namespace"))
    strays = pods.filter(job_id=None)
    if node_names := set(strays.values_list("node_name", flat=True)):
        strays.update(job_id=owner.values("job_id"))
        pods_attached.send(Pod, node_names=node_names - {""})
