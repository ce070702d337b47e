"""What site admins do to users. The page and the API both call these."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from django.db import transaction
from django.db.models import Prefetch, QuerySet
from django.shortcuts import get_object_or_404
from pydantic import Field

from core import live
from core.errors import Clash
from core.queries import Query
from core.words import with_words
from teams import audit, members, sign_in
from teams.inputs import UserChanges, UserInput
from teams.models import Membership, User
from teams.signals import kubernetes_name_changed

UNIQUE = {
    "username": "user name",
    "email": "email address",
    "kubernetes_name": "Kubernetes name",
}


class Invitation(NamedTuple):
    user: User
    path: str


class UserFilter(Query):
    q: str = Field("", description="Words that the user name or the email address must contain.")

    def apply(self, actor: User) -> QuerySet[User]:
        actor.access.check_site_admin("list users")
        return _with_teams().filter(with_words(self.q, "username", "email"))


def get_user(actor: User, username: str) -> User:
    """Everyone may look themselves up."""
    if username.lower() != actor.username.lower():
        actor.access.check_site_admin("look at other users")
    return get_object_or_404(_with_teams(), username__iexact=username)


def create(actor: User, given: UserInput) -> Invitation:
    with _managing(actor, "user.create", given.username) as details:
        user = User(
            username=given.username,
            email=given.email,
            kubernetes_name=given.kubernetes_name,
            is_superuser=given.is_site_admin,
        )
        _check_unique(user)
        user.save()
        details += _describe(given.model_dump(exclude={"username"}, exclude_defaults=True))
        if user.kubernetes_name:
            kubernetes_name_changed.send(User, user=user)
        return _invite(user)


def update(actor: User, username: str, given: UserChanges) -> User:
    with _managing(actor, "user.update", username) as details:
        user = get_user(actor, username)
        changed = {}
        for name, value in given.model_dump(exclude_unset=True).items():
            field = "is_superuser" if name == "is_site_admin" else name
            if getattr(user, field) != value:
                setattr(user, field, value)
                changed[name] = value
        _check_unique(user)
        user.save(update_fields=["email", "kubernetes_name", "is_superuser", "is_active"])
        if not _site_admins().exists():
            raise Clash(f"{user} is the last active site admin. Make someone else one first.")
        if "kubernetes_name" in changed:
            kubernetes_name_changed.send(User, user=user)
        details += _describe(changed)
        live.publish([user.topic])
        return user


def reset(actor: User, username: str) -> Invitation:
    """Ends every way in that the user has, and returns a new one."""
    with _managing(actor, "user.reset", username):
        user = get_user(actor, username)
        if user == actor:
            raise Clash("This would lock you out. Change your password instead.")
        if not user.is_active:
            raise Clash(f"{user} is deactivated, so no link would work. Activate them first.")
        user.tokens.all().delete()
        user.sso_identity, user.sso_groups = "", []
        user.save(update_fields=["sso_identity", "sso_groups"])
        members.follow_groups([membership.team for membership in user.memberships.all()], [user])
        return _invite(get_user(actor, username))


@contextmanager
def _managing(actor: User, action: str, username: str) -> Iterator[list[str]]:
    with audit.recording(actor, action, username) as details:
        actor.access.check_site_admin("manage users")
        with transaction.atomic():
            list(_site_admins().select_for_update())  # so that two cannot demote each other
            yield details


def _site_admins() -> QuerySet[User]:
    return User.objects.filter(is_superuser=True, is_active=True).order_by("pk")


def _with_teams() -> QuerySet[User]:
    memberships = Membership.objects.select_related("team").order_by("team__name")
    return User.objects.prefetch_related(Prefetch("memberships", memberships))


def _check_unique(user: User) -> None:
    for field, title in UNIQUE.items():
        value = getattr(user, field)
        same = {"username__iexact" if field == "username" else field: value}
        if value and (other := User.objects.exclude(pk=user.pk).filter(**same).first()):
            alias = UserInput.model_fields[field].alias
            raise Clash(f"The user {other} already has this {title}.", field=alias)


def _invite(user: User) -> Invitation:
    return Invitation(user, sign_in.one_time_path(user, "teams:invitation"))


def _describe(changes: dict[str, object]) -> list[str]:
    flags = {
        "is_active": ("deactivated", "activated"),
        "is_site_admin": ("no longer a site admin", "made a site admin"),
    }
    return [
        flags[field][bool(value)] if field in flags else f"{UNIQUE[field]}: {value or 'none'}"
        for field, value in changes.items()
    ]
