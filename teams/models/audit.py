from django.db import models
from django.utils import timezone


class AuditEntry(models.Model):
    """Append-only. It holds names and not keys, so that it outlives what it speaks of."""

    at = models.DateTimeField(default=timezone.now, db_index=True)
    actor = models.TextField(help_text="A user name; empty if nobody was signed in.")
    address = models.TextField(help_text="Empty if no request was involved.")
    action = models.TextField()
    namespace = models.TextField()
    subject = models.TextField()
    detail = models.TextField()
    is_refused = models.BooleanField(default=False)

    class Meta:
        indexes = [
            *(models.Index(fields=[field, "id"]) for field in ("actor", "action", "namespace")),
            models.Index(fields=["id"], condition=models.Q(is_refused=True), name="refusals"),
        ]

    def __str__(self) -> str:
        return f"{self.actor} {self.action} {self.subject}"
