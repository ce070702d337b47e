from django.db import models
from django.db.models import Q
from django.utils import timezone

from jobs.models import Job
from jobs.notifications.sealing import SealedField
from teams.models import Team, User


class Event(models.TextChoices):
    STARTED = "started", "Starts"
    ENDED = "ended", "Succeeds or is stopped"
    FAILED = "failed", "Fails"
    IDLE = "idle", "Leaves its GPUs idle"
    WARNED = "warned", "Is about to be stopped for idling"


class News(models.Model):
    """Something that happened to a job. It is stored along with its cause, and so exactly once."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="+", db_index=False)
    key = models.TextField(help_text="A repeat of the same thing has the same key.")
    event = models.TextField(choices=Event)
    headline = models.TextField()
    text = models.TextField()
    at = models.DateTimeField(db_index=True)
    heard_at = models.DateTimeField(default=timezone.now)
    is_spread = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "key"], name="news_once")]
        indexes = [models.Index(fields=["at"], condition=Q(is_spread=False), name="news_to_spread")]

    def __str__(self) -> str:
        return self.headline


class Notification(models.Model):
    """News under someone's bell."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    news = models.ForeignKey(News, models.CASCADE)
    is_read = models.BooleanField(default=False)

    class Meta:
        indexes = [models.Index(fields=["user", "is_read"])]

    def __str__(self) -> str:
        return str(self.news)

    @staticmethod
    def topic_of(user_id: int) -> str:
        return f"notifications/{user_id}"


class Preferences(models.Model):
    """Exists once a user has changed the defaults, or mail to them has failed."""

    user = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="+")
    in_page = models.JSONField(null=True)
    by_mail = models.JSONField(null=True)
    mail_error = models.TextField()

    def __str__(self) -> str:
        return str(self.user)


class Destination(models.Model):
    team = models.ForeignKey(Team, models.CASCADE, related_name="destinations")
    name = models.TextField()
    url = SealedField(help_text="Apprise's. It holds secrets, and is never shown.")
    service = models.TextField()
    events = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now)
    tried_at = models.DateTimeField(null=True)
    error = models.TextField(help_text="Of the latest try.")

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["team", "name"], name="one_destination")]

    def __str__(self) -> str:
        return self.name


class Delivery(models.Model):
    """News on its way to a user's mailbox, or to a destination."""

    news = models.ForeignKey(News, models.CASCADE)
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="+", db_index=False)
    destination = models.ForeignKey(Destination, models.CASCADE, null=True, db_index=False)
    due_at = models.DateTimeField(null=True, help_text="Null once it is sent or given up.")
    tries = models.SmallIntegerField(default=0)
    tried_at = models.DateTimeField(null=True, help_text="Equal for those of one message.")

    class Meta:
        indexes = [
            models.Index(fields=["due_at"], condition=~Q(due_at=None), name="delivery_due"),
            models.Index(fields=["user", "tried_at"]),
            models.Index(fields=["destination", "tried_at"]),
        ]

    def __str__(self) -> str:
        return str(self.news)
