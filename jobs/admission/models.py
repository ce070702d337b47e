import msgspec
from django.db import models

from cluster.models import Mirrored
from cluster.requests import PodSpec
from core.fields import StructField
from jobs.models import Job


class Wish(msgspec.Struct):
    """Equal pods. A quota looks at each container, so their sum would not do."""

    role: str
    count: int
    pod: PodSpec
    most: int = 0  # that an autoscaler may make of them
    fractions: int = 0  # of cards, which each pod asks for by annotation


class Demand(msgspec.Struct):
    wishes: list[Wish]


class Gate(models.Model):
    """A row to lock, so that one namespace's admissions take turns. It need not be a team's."""

    namespace = models.TextField(primary_key=True)

    def __str__(self) -> str:
        return self.namespace


class ReservationQuerySet(models.QuerySet["Reservation"]):
    def waiting(self, namespace: str) -> "ReservationQuerySet":
        return self.filter(namespace=namespace, granted_at=None)


class Reservation(models.Model):
    """What a job may hold, or waits to. It ends when the job ends or is suspended."""

    job = models.OneToOneField(Job, models.CASCADE, primary_key=True)
    namespace = models.TextField()
    demand = StructField(Demand)
    granted_at = models.DateTimeField(null=True, help_text="Null while it waits.")

    objects = ReservationQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["namespace", "granted_at"])]

    def __str__(self) -> str:
        return str(self.job)


class Workload(Mirrored):
    """What Kueue says of a job."""

    namespace = models.TextField()
    name = models.TextField()
    owner_uid = models.TextField(db_index=True)
    is_active = models.BooleanField()
    verdict = models.TextField()

    def __str__(self) -> str:
        return self.uid
