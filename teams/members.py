"""Who is in a team, by hand or by single sign-on group. The page and the API both call these."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from django.db import transaction
from django.db.models import Q
from django.db.models.functions import Lower
from django.shortcuts import get_object_or_404

from core import live
from core.errors import Refusal
from teams import audit
from teams.access import Role
from teams.inputs import MembersInput
from teams.models import Membership, Team, User

MOST_NAMED = 20


def find_users(names: Sequence[str], *, field: str) -> list[User]:
    """The user for each user name or email address, in any case."""
    wanted = {name.lower() for name in names}
    lowered = User.objects.alias(lowered=Lower("username"))
    users = list(lowered.filter(Q(lowered__in=wanted) | Q(email__in=wanted - {""})))
    known = {user.email: user for user in users} | {user.username.lower(): user for user in users}
    known.pop("", None)
    if unknown := [f"“{name}”" for name in dict.fromkeys(names) if name.lower() not in known]:
        more = f" and {len(unknown) - MOST_NAMED} more" if len(unknown) > MOST_NAMED else ""
        raise Refusal(
            f"There is no user {', '.join(unknown[:MOST_NAMED])}{more}, so nobody was added. "
            "A site admin can invite new users.",
            field=field,
        )
    return [known[name.lower()] for name in names]


def add(actor: User, team: Team, given: MembersInput) -> list[User]:
    """Returns those who are new. Whoever is in the team already keeps their role."""
    try:
        _check_leads(actor, team)
        users = dict.fromkeys(find_users(given.usernames, field="usernames"))
    except Refusal as refusal:
        why = str(refusal)
        audit.record(actor, "member.add", "", namespace=team.namespace, detail=why, is_refused=True)
        raise
    with transaction.atomic():
        added = [user for user in users if _join(team, user, given.as_role)]
        for user in added:
            detail = f"as {given.role}"
            audit.record(
                actor, "member.add", user.username, namespace=team.namespace, detail=detail
            )
        live.publish(user.topic for user in added)
    return added


def set_role(actor: User, team: Team, username: str, role: Role) -> None:
    """A role other than the one that their groups confer no longer follows those groups."""
    with _changing(actor, team, "member.update", username, f"as {role.label}") as membership:
        membership.role = role
        membership.is_from_sso = role == team.role_for(membership.user.sso_groups)
        membership.save()


def remove(actor: User, team: Team, username: str) -> User:
    """Their jobs keep running. A single sign-on group brings them back when they next sign in."""
    with _changing(actor, team, "member.remove", username) as membership:
        membership.delete()
    return membership.user


def follow_groups(teams: Collection[Team], users: Collection[User]) -> None:
    """Gives these users what their groups confer in these teams. Hand-made roles stay."""
    existing = Membership.objects.filter(team__in=teams, user__in=users)
    by_pair = {(each.team_id, each.user_id): each for each in existing}
    for team in teams:
        for user in users:
            role, held = team.role_for(user.sso_groups), by_pair.get((team.pk, user.pk))
            if held and role is None and held.is_from_sso:
                held.delete()
                _record_following("member.remove", team, user, "in none of its groups")
            elif held and role and held.is_from_sso and held.role != role:
                team.memberships.filter(user=user).update(role=role)
                _record_following("member.update", team, user, f"as {role.label}, by group")
            elif role and not held and _join(team, user, role, is_from_sso=True):
                _record_following("member.add", team, user, f"as {role.label}, by group")


def _record_following(action: str, team: Team, user: User, detail: str) -> None:
    audit.record(None, action, user.username, namespace=team.namespace, detail=detail)
    live.publish([user.topic])


def _join(team: Team, user: User, role: Role, *, is_from_sso: bool = False) -> bool:
    defaults = {"role": role, "is_from_sso": is_from_sso}
    return team.memberships.get_or_create(user=user, defaults=defaults)[1]


def _check_leads(actor: User, team: Team) -> None:
    actor.access.check_team_admin(team.namespace, "change its members")


@contextmanager
def _changing(
    actor: User, team: Team, action: str, username: str, detail: str = ""
) -> Iterator[Membership]:
    with audit.recording(actor, action, username, namespace=team.namespace, detail=detail):
        _check_leads(actor, team)
        with transaction.atomic():
            memberships = team.memberships.select_for_update()
            membership = get_object_or_404(memberships, user__username__iexact=username)
            yield membership
            live.publish([membership.user.topic])
