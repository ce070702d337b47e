from django.db import models
from django.urls import reverse

from teams.access import Role, Scope
from teams.models.users import User


class TeamQuerySet(models.QuerySet["Team"]):
    def visible_to(self, scope: Scope) -> "TeamQuerySet":
        return self.filter(scope.filter())


class Team(models.Model):
    name = models.CharField(max_length=63, unique=True)
    namespace = models.CharField(max_length=63, unique=True)
    sso_groups = models.JSONField(default=dict, help_text="The groups that confer each role.")

    objects = TeamQuerySet.as_manager()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("teams:team", args=[self.namespace])


class Membership(models.Model):
    team = models.ForeignKey(Team, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.PositiveSmallIntegerField(choices=[(r.value, r.name.lower()) for r in Role])
    is_from_sso = models.BooleanField(default=False, help_text="Each sign-in then sets it anew.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "user"], name="one_role_per_team")]

    def __str__(self) -> str:
        return f"{self.user} in {self.team}"
