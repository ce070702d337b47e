from collections.abc import Collection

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
    is_isolated = models.BooleanField(default=False, help_text="Follows its namespace's label.")
    sso_groups = models.JSONField(default=dict, help_text="By role, the groups that confer it.")

    objects = TeamQuerySet.as_manager()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("teams:team", args=[self.namespace])

    def member_topics(self) -> list[str]:
        return [User.topic_of(pk) for pk in self.memberships.values_list("user", flat=True)]

    def role_for(self, groups: Collection[str]) -> Role | None:
        """The highest role that these single sign-on groups confer."""
        conferred = (r for r in Role if set(self.sso_groups.get(r.label, ())).intersection(groups))
        return max(conferred, default=None)


class Membership(models.Model):
    team = models.ForeignKey(Team, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.PositiveSmallIntegerField(choices=[(r.value, r.label) for r in Role])
    is_from_sso = models.BooleanField(default=False, help_text="Each sign-in then sets it anew.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "user"], name="one_role_per_team")]

    def __str__(self) -> str:
        return f"{self.user} in {self.team}"
