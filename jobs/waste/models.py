from django.db import models

from jobs.models import Job
from teams.models import Team


class IdlePolicy(models.Model):
    """A team without one has nothing stopped."""

    team = models.OneToOneField(Team, models.CASCADE, primary_key=True, related_name="+")
    warn_after = models.DurationField()
    stop_after = models.DurationField(help_text="From the warning.")

    def __str__(self) -> str:
        return str(self.team)


class IdleSpell(models.Model):
    """Exists while every poll finds all of a job's cards idle."""

    job = models.OneToOneField(Job, models.CASCADE, primary_key=True, related_name="+")
    since = models.DateTimeField()
    seen_at = models.DateTimeField()
    is_announced = models.BooleanField(default=False)
    stop_at = models.DateTimeField(null=True, help_text="Set when its owner is warned.")

    def __str__(self) -> str:
        return str(self.job)
