from typing import Any

from django.db import models
from django.urls import reverse

from core.fields import DocumentField
from jobs.policy.masking import has_mask
from teams.models import Team, User


class Template(models.Model):
    team = models.ForeignKey(Team, models.CASCADE, related_name="+")
    name = models.TextField()
    spec = DocumentField(help_text="With no name, no namespace and no secrets.")
    saved_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    saved_at = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(fields=["team", "name"], name="one_template_per_name")
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("jobs:new", query={"template": self.pk})

    @property
    def job(self) -> dict[str, Any]:
        return {**self.spec, "namespace": self.team.namespace}

    @property
    def hidden_fields(self) -> list[str]:
        return [name for name, value in self.spec.items() if has_mask(value)]


class Preset(models.Model):
    team = models.ForeignKey(Team, models.CASCADE, null=True, help_text="None for the whole site.")
    name = models.TextField()
    resources = models.JSONField(help_text="By the names of a job's fields.")

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name


class AcceleratorProfile(models.Model):
    resource = models.TextField(unique=True)
    terms = models.JSONField(help_text="Its `Profile`.")

    class Meta:
        ordering = ["resource"]

    def __str__(self) -> str:
        return self.resource
