from django.db import models
from django.utils import timezone

from jobs.kinds.serving.settings import SIZE
from jobs.models import Job


class Revision(models.Model):
    """Append-only. One update of one version of a service."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="revisions")
    author = models.TextField()
    at = models.DateTimeField(default=timezone.now)
    changed = models.JSONField(help_text="The names of the settings.")
    before = models.JSONField(help_text="The object's spec, labels and annotations.")
    after = models.JSONField()
    is_rollback = models.BooleanField(default=False)

    def __str__(self) -> str:
        return ", ".join(self.changed)

    @property
    def can_be_undone(self) -> bool:
        return bool(set(self.changed) - set(SIZE))
