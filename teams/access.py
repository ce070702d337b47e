"""The access rule, used by every page, endpoint and socket."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum

from django.db.models import Q

from core.errors import NotAllowed


class Role(IntEnum):
    VIEWER = 1
    MEMBER = 2
    ADMIN = 3

    @classmethod
    def named(cls, label: str) -> "Role":
        return cls[label.upper()]

    @property
    def label(self) -> str:
        return self.name.lower()


@dataclass(frozen=True)
class Scope:
    """What someone sees. People with equal scopes share live renders."""

    everything: bool = False
    namespaces: frozenset[str] = frozenset()
    isolated: frozenset[str] = frozenset()  # where, among those, only one owner's jobs are seen
    owner_id: int | None = None  # set only along with `isolated`, since it makes the scope unique

    def sees(self, namespace: str) -> bool:
        return self.everything or namespace in self.namespaces

    def sees_job(self, namespace: str, owner_id: int | None) -> bool:
        return owner_id == self.owner_id if namespace in self.isolated else self.sees(namespace)

    def filter(self) -> Q:
        """Selects the visible rows of any model that has a `namespace` and belongs to no one."""
        return Q() if self.everything else Q(namespace__in=self.namespaces)

    def job_filter(self, owner: str = "owner") -> Q:
        """As `filter`, for jobs and what tells of them. `owner` is the field that holds a user."""
        if not self.isolated:
            return self.filter()
        own = Q(namespace__in=self.isolated, **{owner: self.owner_id})
        return own | Q(namespace__in=self.namespaces - self.isolated)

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
    isolated: frozenset[str] = frozenset()  # where this user sees only their own jobs

    @property
    def scope(self) -> Scope:
        if self.is_site_admin:
            return Scope(everything=True)
        owner_id = self.user_id if self.isolated else None
        return Scope(False, frozenset(self.roles), self.isolated, owner_id)

    @property
    def led_namespaces(self) -> list[str]:
        """Those of the teams that have this user as an admin."""
        return [namespace for namespace, role in self.roles.items() if role == Role.ADMIN]

    def check_site_admin(self, deed: str) -> None:
        if not self.is_site_admin:
            raise NotAllowed(f"Only a site admin may {deed}.")

    def check_team_admin(self, namespace: str, deed: str) -> None:
        if not self.has_role(namespace, Role.ADMIN):
            raise NotAllowed(f"Only an admin of the team may {deed}.")

    def has_role(self, namespace: str, role: Role) -> bool:
        return self.is_site_admin or self.roles.get(namespace, 0) >= role

    def may_submit_to(self, namespace: str) -> bool:
        return self.has_role(namespace, Role.MEMBER)

    def may_control(self, namespace: str, owner_id: int | None) -> bool:
        return self.has_role(namespace, Role.MEMBER if owner_id == self.user_id else Role.ADMIN)
