from functools import cached_property

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.db.models.functions import Lower

from teams.access import Access, Role


class User(AbstractUser):
    """`is_superuser` makes a site admin."""

    kubernetes_name = models.TextField(default="", help_text="Who they are to kubectl and Arena.")

    class Meta:
        constraints = [
            models.UniqueConstraint(Lower("username"), name="one_user_per_name"),
            models.UniqueConstraint(
                fields=["kubernetes_name"],
                condition=~models.Q(kubernetes_name=""),
                name="one_user_per_kubernetes_name",
            ),
        ]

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
