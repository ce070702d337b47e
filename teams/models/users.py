from functools import cached_property
from typing import Any

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower
from django.urls import reverse

from core.prepared import Prepared
from teams.access import Access, Role


class User(AbstractUser):
    """`is_superuser` makes a site admin. Users are deactivated, never deleted."""

    kubernetes_name = models.TextField(default="", help_text="Who they are to kubectl and Arena.")

    sso_identity = models.TextField(default="", help_text="The issuer and its subject.")
    sso_groups = models.JSONField(default=list, help_text="As of their last single sign-on.")
    is_from_sso = models.BooleanField(default=False, help_text="A group let them in, no admin.")

    class Meta:
        constraints = [
            models.UniqueConstraint(Lower("username"), name="one_user_per_name"),
            *(
                models.UniqueConstraint(
                    fields=[field], condition=~Q(**{field: ""}), name=f"one_user_per_{field}"
                )
                for field in ("email", "kubernetes_name", "sso_identity")
            ),
        ]

    def get_absolute_url(self) -> str:
        return reverse("teams:user", args=[self.username])

    @cached_property
    def access(self) -> Access:
        if self.is_superuser:
            return Access(self.pk, True, {})
        teams = _teams_of(self.pk)
        roles = {name: Role(role) for name, role, _ in teams}
        isolated = {name for name, role, is_isolated in teams if is_isolated and role < Role.ADMIN}
        return Access(self.pk, False, roles, frozenset(isolated))

    @property
    def needs_password(self) -> bool:
        return not (self.has_usable_password() or self.sso_identity)

    @property
    def signs_in_only_by_sso(self) -> bool:
        return bool(self.sso_identity) and not self.has_usable_password()

    @staticmethod
    def topic_of(user_id: int) -> str:
        return f"user/{user_id}"

    @property
    def topic(self) -> str:
        """Published when this user's open sockets must check their access again."""
        return self.topic_of(self.pk)


@Prepared
def _teams_of(user_id: int) -> "models.QuerySet[Any, tuple[str, int, bool]]":
    memberships = User.memberships.field.model._default_manager.filter(user=user_id)
    return memberships.values_list("team__namespace", "role", "team__is_isolated")
