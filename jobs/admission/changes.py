"""Notices whatever may free quota, and has the line moved at once."""

from collections.abc import Collection, Iterable
from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver

from cluster.mirrors import ObjectMirror, Stage
from cluster.models import Pod, StoredObject
from cluster.resources import Resource
from cluster.signals import pods_changed
from core import background, live
from jobs.admission.models import Reservation
from jobs.models import Job, Transition
from jobs.signals import transitioned
from jobs.status import FINAL, Status
from teams.access import topics_for
from teams.quotas.actions import quota_changed

TOPIC = "quota"


def note(namespaces: Iterable[str]) -> None:
    changed = set(namespaces)
    live.publish(topic for namespace in changed for topic in topics_for(TOPIC, namespace))
    wake(Reservation.objects.filter(namespace__in=changed))


def wake(reservations: QuerySet[Reservation]) -> None:
    waiting = reservations.filter(granted_at=None)
    for namespace in waiting.values_list("namespace", flat=True).distinct():
        background.soon("jobs.tasks.advance_line", namespace)


def release(jobs: Collection[Job]) -> None:
    """Their pods go on counting until they have ended."""
    if jobs and Reservation.objects.filter(job__in=jobs).delete()[0]:
        note(job.namespace for job in jobs)


class TermsMirror(ObjectMirror):
    """For objects that decide what a job costs, or when it is its turn."""

    stage = Stage.PODS

    def __init__(self, resource: Resource) -> None:
        self.resources = [resource]

    def changed(self, objects: list[StoredObject]) -> None:
        note(stored.namespace for stored in objects)


@receiver(transitioned)
def _follow_jobs(transitions: list[Transition], **_: Any) -> None:
    release([each.job for each in transitions if each.status in (*FINAL, Status.SUSPENDED)])


@receiver(pods_changed)
def _follow_pods(pods: list[Pod], **_: Any) -> None:
    note(pod.namespace for pod in pods if not pod.is_active)


@receiver(quota_changed)
def _follow_quota(namespace: str, **_: Any) -> None:
    note([namespace])
