"""The access rule, used by every page, endpoint and socket."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum

from django.db.models import Q


class Role(IntEnum):
    VIEWER = 1
    MEMBER = 2
    ADMIN = 3


@dataclass(frozen=True)
class Scope:
    """What someone sees. People with equal scopes share live renders."""

    everything: bool = False
    namespaces: frozenset[str] = frozenset()

    def sees(self, namespace: str) -> bool:
        return self.everything or namespace in self.namespaces

    def filter(self) -> Q:
        """Selects the visible rows of any model that has a `namespace`."""
        return Q() if self.everything else Q(namespace__in=self.namespaces)

    def topics(self, subject: str) -> set[str]:
        """What to listen to for changes that `topics_for` announces."""
        return {subject} if self.everything else {f"{subject}/{name}" for name in self.namespaces}


def topics_for(subject: str, namespace: str) -> list[str]:
    return [subject, f"{subject}/{namespace}"]


@dataclass(frozen=True)
class Access:
    """What one user sees and may do."""

    user_id: int
    is_site_admin: bool
    roles: Mapping[str, Role]  # by namespace

    @property
    def scope(self) -> Scope:
        return Scope(everything=True) if self.is_site_admin else Scope(False, frozenset(self.roles))

    def has_role(self, namespace: str, role: Role) -> bool:
        return self.is_site_admin or self.roles.get(namespace, 0) >= role

    def may_submit_to(self, namespace: str) -> bool:
        return self.has_role(namespace, Role.MEMBER)

    def may_control(self, namespace: str, owner_id: int | None) -> bool:
        return self.has_role(namespace, Role.MEMBER if owner_id == self.user_id else Role.ADMIN)
