from django.db import models
from django.db.models import Max, Q
from django.urls import reverse
from django.utils import timezone

from jobs.models import Job
from teams.access import Scope, topics_for
from teams.models import User

TOPIC = "models"


class Stage(models.TextChoices):
    NONE = "None"
    STAGING = "Staging"
    PRODUCTION = "Production"
    ARCHIVED = "Archived"

    @property
    def is_active(self) -> bool:
        return self in (Stage.STAGING, Stage.PRODUCTION)


class VersionStatus(models.TextChoices):
    PENDING = "PENDING_REGISTRATION"
    FAILED = "FAILED_REGISTRATION"
    READY = "READY"


class RegisteredModelQuerySet(models.QuerySet["RegisteredModel"]):
    def visible_to(self, scope: Scope) -> "RegisteredModelQuerySet":
        return self.filter(scope.filter())


class RegisteredModel(models.Model):
    """It belongs to a namespace's team, and outlives that team as its jobs do."""

    namespace = models.TextField()
    name = models.TextField()
    description = models.TextField()
    tags = models.JSONField(default=dict)
    aliases = models.JSONField(default=dict, help_text="Version numbers by alias.")
    former_names = models.JSONField(default=dict, help_text="The last number given under each.")
    owner = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)

    objects = RegisteredModelQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["name", "namespace"], name="one_model")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("models:model", args=[self.pk])

    @staticmethod
    def topic_of(model_id: int) -> str:
        return f"model/{model_id}"

    @property
    def topics(self) -> list[str]:
        return [self.topic_of(self.pk), *topics_for(TOPIC, self.namespace)]


def aliases_of(number: int, aliases: dict[str, int]) -> list[str]:
    return sorted(alias for alias, target in aliases.items() if target == number)


class Numbering(models.Model):
    """Outlives the model, since jobs and services know a version only by its name and number."""

    namespace = models.TextField()
    name = models.TextField()
    last = models.IntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["name", "namespace"], name="one_numbering")]

    def __str__(self) -> str:
        return f"{self.name} up to {self.last}"


class ModelVersionQuerySet(models.QuerySet["ModelVersion"]):
    def visible_to(self, scope: Scope) -> "ModelVersionQuerySet":
        return self if scope.everything else self.filter(model__namespace__in=scope.namespaces)

    def latest_of_each_stage(self) -> "ModelVersionQuerySet":
        """Only ready ones count, or a loader would be sent to files that are not there."""
        ready = self.filter(status=VersionStatus.READY)
        # Within a model, rows are inserted in the order of their numbers.
        newest = ready.values("model", "stage").annotate(newest=Max("pk")).values("newest")
        return ModelVersion.objects.filter(pk__in=newest).order_by("number")


class ModelVersion(models.Model):
    model = models.ForeignKey(RegisteredModel, models.CASCADE, related_name="versions")
    number = models.IntegerField()
    description = models.TextField()
    source = models.TextField(help_text="Only text: it is never opened.")
    location = models.TextField(help_text="The source, or what a `models:` source stands for.")
    run_id = models.TextField()
    run_link = models.TextField()
    tags = models.JSONField(default=dict)
    stage = models.TextField(choices=Stage, default=Stage.NONE)
    status = models.TextField(choices=VersionStatus, default=VersionStatus.READY)
    status_message = models.TextField()
    job = models.OneToOneField(Job, models.SET_NULL, null=True, related_name="trained_version")
    owner = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    author = models.TextField(help_text="The owner's name, or whom an imported version names.")
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)

    objects = ModelVersionQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["model", "number"], name="one_version")]
        indexes = [
            models.Index(fields=["model", "status", "stage"]),
            models.Index(fields=["run_id"]),
            models.Index(
                fields=["status"], condition=Q(status=VersionStatus.PENDING), name="pending_version"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.model} v{self.number}"

    def get_absolute_url(self) -> str:
        return reverse("models:version", args=[self.model_id, self.number])

    @property
    def is_ready(self) -> bool:
        return self.status == VersionStatus.READY

    @property
    def aliases(self) -> list[str]:
        return aliases_of(self.number, self.model.aliases)

    @property
    def names(self) -> list[str]:
        """All that its model has been called since this version was made."""
        former = self.model.former_names.items()
        return [self.model.name, *(name for name, last in former if self.number <= last)]


class Change(models.Model):
    """A line of a model's history. Append-only."""

    model = models.ForeignKey(RegisteredModel, models.CASCADE, related_name="history")
    number = models.IntegerField(null=True, help_text="Of the version, if it is about one.")
    at = models.DateTimeField(default=timezone.now)
    actor = models.TextField(help_text="A user name; empty if it was GPUDeck.")
    text = models.TextField()

    def __str__(self) -> str:
        return self.text
