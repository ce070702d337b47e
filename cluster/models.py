from datetime import datetime, timedelta
from typing import ClassVar

from django.db import models
from django.utils import timezone

from cluster.pod_facts import PodFacts
from core import live
from core.fields import StructField

FAILURE_GRACE = timedelta(seconds=30)


class Identity(models.Model):
    """The one cluster that this database mirrors."""

    uid = models.TextField(help_text="Of `kube-system`; empty if we may not read it.")
    address = models.TextField()

    def __str__(self) -> str:
        return self.address


class SourceQuerySet(models.QuerySet["Source"]):
    def are_listed(self, since: datetime) -> bool:
        """Whether a watcher started after `since` has been through every resource."""
        sources = self.filter(started_at__gte=since)
        states = set(sources.values_list("state", flat=True))
        # An API server that has just started turns requests away for a moment.
        may_recover = Source.State.FAILING in states and timezone.now() - since < FAILURE_GRACE
        return bool(states) and Source.State.LISTING not in states and not may_recover

    def is_current(self, name: str) -> bool:
        return any(source.is_current for source in self.filter(name=name))

    def report(self, name: str, state: "Source.State", message: str = "") -> None:
        """Records how the latest attempt to read a source went."""
        row = self.filter(name=name)
        if state == Source.State.CURRENT:
            row.update(confirmed_at=timezone.now())
        if row.exclude(state=state, message=message).update(state=state, message=message):
            live.publish([Source.TOPIC])


class Source(models.Model):
    """How current our copy of one resource, or of Prometheus, is."""

    TOPIC: ClassVar = "sources"

    class State(models.TextChoices):
        LISTING = "listing"
        CURRENT = "current"
        ABSENT = "absent"
        FORBIDDEN = "forbidden"
        FAILING = "failing"

    name = models.TextField(primary_key=True)
    version = models.TextField(help_text="The API version in use; empty if none is served.")
    state = models.TextField(choices=State, default=State.LISTING)
    message = models.TextField()
    started_at = models.DateTimeField(null=True, help_text="When its watcher started.")
    confirmed_at = models.DateTimeField(null=True)
    stale_after = models.DurationField(default=timedelta(minutes=1))
    lacking = models.JSONField(default=list, help_text="Optional fields that its schema lacks.")
    schema_url = models.TextField(help_text="Of that schema; it changes with it.")
    needs_listing = models.BooleanField(default=False)
    unreadable = models.JSONField(default=dict, help_text="Why, by UID, for skipped objects.")

    objects = SourceQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name

    @property
    def is_current(self) -> bool:
        return self.state == self.State.CURRENT and not self.is_stale

    @property
    def is_stale(self) -> bool:
        if self.state in (self.State.ABSENT, self.State.FORBIDDEN):
            return False
        overdue = bool(self.confirmed_at and timezone.now() - self.confirmed_at > self.stale_after)
        return overdue or self.state == self.State.FAILING


class Mirrored(models.Model):
    uid = models.TextField(primary_key=True)
    resource_version = models.TextField()

    class Meta:
        abstract = True


class StoredObject(Mirrored):
    source = models.TextField()
    namespace = models.TextField()
    name = models.TextField()
    body = models.JSONField()

    class Meta:
        indexes = [models.Index(fields=["source", "namespace", "name"])]

    def __str__(self) -> str:
        return self.name


class Owner(Mirrored):
    """A job's object, or a part of it that owns pods in turn, such as a JobSet's Job."""

    source = models.TextField()
    namespace = models.TextField()
    parent_uid = models.TextField(db_index=True)
    job_id = models.UUIDField(null=True, db_index=True)
    is_gone = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.uid


class PodQuerySet(models.QuerySet["Pod"]):
    def present(self) -> "PodQuerySet":
        return self.filter(deleted_at=None)

    def active(self) -> "PodQuerySet":
        """Pods that hold their requests, or wait to."""
        return self.present().exclude(phase__in=Pod.FINAL_PHASES)


class Pod(Mirrored):
    """A job's pods stay after their deletion, as its history."""

    FINAL_PHASES: ClassVar = ("Succeeded", "Failed")

    namespace = models.TextField()
    name = models.TextField()
    owner_uid = models.TextField(db_index=True)
    job_id = models.UUIDField(null=True, db_index=True)
    node_name = models.TextField(db_index=True)
    phase = models.TextField()
    deleted_at = models.DateTimeField(null=True)
    facts = StructField(PodFacts)

    objects = PodQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(
                fields=["namespace", "phase"],
                condition=models.Q(deleted_at=None),
                name="present_pod_by_namespace",
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def is_active(self) -> bool:
        return self.deleted_at is None and self.phase not in self.FINAL_PHASES

    @property
    def holds_requests(self) -> bool:
        """As the scheduler counts: from binding until the pod ends, termination included."""
        return bool(self.node_name) and self.is_active

    @property
    def status(self) -> str:
        """The STATUS column of `kubectl get pods`."""
        # One that went while we were away was never seen to be terminating.
        was_cut_short = self.facts.terminating or self.phase not in self.FINAL_PHASES
        return "Deleted" if self.deleted_at and was_cut_short else self.facts.status


class Event(Mirrored):
    """Events about jobs and their pods stay after Kubernetes expires them."""

    subject_uid = models.TextField(db_index=True)
    subject_kind = models.TextField()
    subject_name = models.TextField()
    is_warning = models.BooleanField()
    reason = models.TextField()
    message = models.TextField()
    count = models.BigIntegerField()
    last_seen_at = models.DateTimeField()
    expired = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.reason
