from django.db import models
from django.db.models import Q


class Urgency(models.IntegerChoices):
    ROUTINE = 0
    ENDED = 1  # one of its containers has
    ENDANGERED = 2  # another pod of its job has failed, so a controller may remove it any moment
    LEAVING = 3


class LogTurn(models.Model):
    """When a pod's logs are next saved. The row goes with the pod."""

    pod_uid = models.TextField(primary_key=True)
    due_at = models.DateTimeField(null=True, help_text="Null once there is no more to save.")
    urgency = models.SmallIntegerField(choices=Urgency, default=Urgency.ROUTINE)
    endings = models.IntegerField(default=0, help_text="Those that it has been given a turn for.")
    saved_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(
                fields=["urgency", "due_at"], condition=~Q(due_at=None), name="log_turn_due"
            )
        ]

    def __str__(self) -> str:
        return self.pod_uid
