from django.db import models

from teams.models.teams import Team


class TeamQuota(models.Model):
    team = models.OneToOneField(Team, models.CASCADE, primary_key=True)
    terms = models.JSONField(help_text="A `teams.quotas.terms.Quota`.")

    def __str__(self) -> str:
        return f"Quota of {self.team}"
