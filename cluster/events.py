from collections.abc import Collection, Iterable
from datetime import datetime
from uuid import UUID

import msgspec
from django.db.models import QuerySet

from cluster.mirrors import Mirror, Stage
from cluster.models import Event, Owner, Pod
from cluster.objects import Metadata, Shape
from cluster.resources import EVENTS, Resource
from cluster.signals import events_changed
from core.db import upsert


class _Subject(Shape):
    uid: str = ""
    kind: str = ""
    name: str = ""


class _Series(Shape):
    count: int = 1
    last_observed_time: datetime | None = None


class _EventObject(Shape):
    metadata: Metadata
    involved_object: _Subject
    type: str = ""
    reason: str = ""
    message: str = ""
    count: int = 1
    last_timestamp: datetime | None = None
    event_time: datetime | None = None
    series: _Series | None = None


class EventMirror(Mirror[Event]):
    resources = [EVENTS]
    stage = Stage.EVENTS

    def parse(self, json: msgspec.Raw, resource: Resource) -> Event:
        event = msgspec.json.decode(json, type=_EventObject)
        series = event.series or _Series(event.count, event.last_timestamp or event.event_time)
        return Event(
            uid=event.metadata.uid,
            resource_version=event.metadata.resource_version,
            subject_uid=event.involved_object.uid,
            subject_kind=event.involved_object.kind,
            subject_name=event.involved_object.name,
            is_warning=event.type == "Warning",
            reason=event.reason,
            message=event.message,
            count=series.count,
            last_seen_at=series.last_observed_time or event.metadata.creation_timestamp,
        )

    def save(self, objects: list[Event]) -> None:
        upsert(Event, objects)
        jobs = _jobs_of({event.subject_uid for event in objects})
        events_changed.send(Event, job_ids=set(jobs.values()))

    def remove(self, uids: Collection[str]) -> None:
        gone = Event.objects.filter(uid__in=uids)
        subjects = set(gone.values_list("subject_uid", flat=True))
        gone.exclude(subject_uid__in=_jobs_of(subjects)).delete()
        gone.update(expired=True)

    def versions(self) -> Iterable[tuple[str, str]]:
        return Event.objects.filter(expired=False).values_list("uid", "resource_version")


def events_of_job(job_id: UUID) -> QuerySet[Event]:
    """The newest first."""
    owners, pods = (model.objects.filter(job_id=job_id).values("uid") for model in (Owner, Pod))
    # For two subqueries joined by OR, PostgreSQL would read every event.
    about = Event.objects.filter(subject_uid__in=owners.union(pods, all=True))
    return about.order_by("-last_seen_at", "-reason")


def _jobs_of(subject_uids: set[str]) -> dict[str, UUID]:
    return {
        uid: job_id
        for model in (Owner, Pod)
        for uid, job_id in model.objects.filter(uid__in=subject_uids).values_list("uid", "job_id")
        if job_id
    }
