from django.db import models
from django.db.models import Q


class Account(models.Model):
    """Whose hours on which model. Team and site accounts sum the others, for speed."""

    class Level(models.IntegerChoices):
        PERSON = 1
        TEAM = 2
        SITE = 3

    level = models.SmallIntegerField(choices=Level)
    namespace = models.TextField()
    user_id = models.BigIntegerField(help_text="0 if we know of no owner.")
    username = models.TextField()
    model = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["level", "namespace", "user_id", "model"], name="one_account"
            )
        ]

    def __str__(self) -> str:
        return f"{self.namespace}/{self.username}/{self.model}"


class Allocation(models.Model):
    """A pod's hold on GPUs. The row outlives pod and job."""

    pod_uid = models.TextField(primary_key=True)
    namespace = models.TextField()
    node_name = models.TextField()
    devices = models.JSONField(help_text="Its requests, by resource name.")
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)

    # Filled in when it is first counted, since a pod is mirrored before its job and its node
    job_id = models.UUIDField(null=True)
    account = models.ForeignKey(Account, models.PROTECT, null=True, db_index=False)
    cards = models.FloatField(default=0, help_text="A share or a slice is a part of one.")
    is_counted = models.BooleanField(default=False, help_text="To its very end.")

    class Meta:
        indexes = [
            models.Index(fields=["started_at"], condition=Q(is_counted=False), name="to_count")
        ]

    def __str__(self) -> str:
        return self.pod_uid


class Tally(models.Model):
    """An account's GPU-hours on one UTC day. With the running sums, any period takes two rows."""

    account = models.ForeignKey(Account, models.CASCADE, db_index=False)
    day = models.DateField()
    allocated = models.FloatField()
    measured = models.FloatField(help_text="The allocated hours for which there were readings.")
    used = models.FloatField()
    idle = models.FloatField(help_text="The measured hours in which a card was not busy.")
    allocated_so_far = models.FloatField()
    measured_so_far = models.FloatField()
    used_so_far = models.FloatField()
    idle_so_far = models.FloatField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["account", "day"], name="one_tally_a_day")]

    def __str__(self) -> str:
        return f"{self.account} on {self.day}"


class IdleDay(models.Model):
    """A job's idle GPU-hours on one UTC day."""

    job_id = models.UUIDField()
    day = models.DateField()
    hours = models.FloatField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job_id", "day"], name="one_idle_day")]
        indexes = [models.Index(fields=["day", "job_id", "hours"], name="idle_by_day")]

    def __str__(self) -> str:
        return f"{self.job_id} on {self.day}"


class Books(models.Model):
    """The one row that says how far the tallies go, and what an hour costs."""

    counted_until = models.DateTimeField(null=True)
    currency = models.TextField(default="USD")
    prices = models.JSONField(default=dict, help_text="Of an allocated GPU-hour, by model.")

    def __str__(self) -> str:
        return f"Counted until {self.counted_until}"

    @classmethod
    def get(cls) -> "Books":
        return cls.objects.get_or_create(pk=1)[0]
