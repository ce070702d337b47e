import uuid

from django.db import models
from django.urls import reverse
from django.utils import timezone

from core import live
from core.fields import DocumentField
from jobs.models import Job
from jobs.schedules.timing import Timing
from teams.access import topics_for
from teams.models import User

TOPIC = "schedules"


class Schedule(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    namespace = models.TextField()
    name = models.TextField()
    owner = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    spec = DocumentField(help_text="What each run submits.")
    terms = models.JSONField(help_text="Its `Timing`.")
    next_run_at = models.DateTimeField(null=True, db_index=True)
    last_number = models.IntegerField(default=0, help_text="In the name of its latest job.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["namespace", "name"], name="one_schedule_per_name")
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("schedules:detail", args=[self.pk])

    @property
    def timing(self) -> Timing:
        return Timing.model_validate(self.terms)

    def set_timing(self, timing: Timing) -> None:
        """Counts from now, so that nothing is made up for the time that it was suspended."""
        self.terms = timing.model_dump(mode="json")
        self.next_run_at = timing.next_run(timezone.now())

    def announce(self) -> None:
        live.publish(topics_for(TOPIC, self.namespace))


class Outcome(models.TextChoices):
    STARTING = "STARTING"
    SUBMITTED = "SUBMITTED"
    SKIPPED = "SKIPPED"
    REFUSED = "REFUSED"


class Run(models.Model):
    schedule = models.ForeignKey(Schedule, models.CASCADE, related_name="runs")
    at = models.DateTimeField(default=timezone.now)
    outcome = models.TextField(choices=Outcome, default=Outcome.STARTING)
    note = models.TextField()
    job_name = models.TextField()
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.job_name
