"""Attaches pods to jobs through owner UIDs, in whichever order the objects arrive.

Anyone can write any UID into an owner reference, so a reference counts only within its namespace,
as it does for the garbage collector.
"""

from uuid import UUID

from django.db.models import OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce

from cluster.models import Owner, Pod
from cluster.signals import pods_attached
from core.db import upsert


def record(owners: list[Owner]) -> set[UUID]:
    """Stores owners and passes job ids down to parts and pods. Returns the jobs that got parts.

    A job's own object comes with its `job_id`; a part comes with its `parent_uid`.
    """
    upsert(Owner, owners)
    return _pass_down(
        {each.uid for each in owners}, {each.uid for each in owners if each.parent_uid}
    )


def adopt_parts(pods: list[Pod]) -> None:
    """For parts that came before the pod that owns them."""
    known = [pod.uid for pod in pods if pod.job_id]
    waiting = Owner.objects.filter(parent_uid__in=known, job_id=None)
    if parts := set(waiting.values_list("uid", flat=True)):
        _pass_down(set(parts), parts)


def _pass_down(family: set[str], parts: set[str]) -> set[UUID]:
    parent = {"uid": OuterRef("parent_uid"), "namespace": OuterRef("namespace")}
    inheritance = Coalesce(
        Owner.objects.filter(**parent).values("job_id"),
        Pod.objects.filter(**parent).values("job_id"),
    )
    inherited: set[UUID] = set()
    while True:
        pods = Pod.objects.filter(owner_uid__in=family)
        _attach(pods, Owner)
        kin = Q(uid__in=parts) | Q(parent_uid__in=family) | Q(parent_uid__in=pods)
        heirs = Owner.objects.filter(kin, job_id=None).annotate(inheritance=inheritance)
        ready = dict(heirs.exclude(inheritance=None).values_list("uid", "inheritance"))
        if not ready:
            break
        Owner.objects.filter(uid__in=ready).update(job_id=inheritance)
        family.update(ready)
        inherited.update(ready.values())

    # Spark's executors belong to its driver pod.
    _attach(Pod.objects.filter(owner_uid__in=pods), Pod)
    return inherited


def _attach(pods: QuerySet[Pod], owners: type[Owner | Pod]) -> None:
    owner = owners.objects.filter(uid=OuterRef("owner_uid"), namespace=OuterRef("namespace"))
    strays = pods.filter(job_id=None)
    if node_names := set(strays.values_list("node_name", flat=True)):
        strays.update(job_id=owner.values("job_id"))
        pods_attached.send(Pod, node_names=node_names - {""})
