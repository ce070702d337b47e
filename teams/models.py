from functools import cached_property

from django.contrib.auth.models import AbstractUser
from django.db import models

from teams.access import Access, Role


class User(AbstractUser):
    """`is_superuser` makes a site admin."""

    @cached_property
    def access(self) -> Access:
        memberships = self.memberships.values_list("team__namespace", "role")
        roles = {} if self.is_superuser else {name: Role(role) for name, role in memberships}
        return Access(self.pk, self.is_superuser, roles)

    @property
    def needs_password(self) -> bool:
        return not self.has_usable_password()

    @property
    def topic(self) -> str:
        """Published when this user's open sockets must check their access again."""
        return f"user/{self.pk}"


class Team(models.Model):
    name = models.CharField(max_length=63, unique=True)
    namespace = models.CharField(max_length=63, unique=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Membership(models.Model):
    team = models.ForeignKey(Team, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.PositiveSmallIntegerField(choices=[(r.value, r.name.lower()) for r in Role])

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "user"], name="one_role_per_team")]

    def __str__(self) -> str:
        return f"{self.user} in {self.team}"


class Token(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name
