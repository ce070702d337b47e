"""What site admins do to teams. The page and the API both call these."""

from django.db import IntegrityError, transaction
from django.shortcuts import get_object_or_404
from django.utils.text import slugify

from core import live
from core.errors import Clash, Refusal
from teams import audit, members, namespaces
from teams.inputs import TeamChanges, TeamInput
from teams.models import Membership, Team, User
from teams.quotas.actions import lift_quota, quota_of, set_quota
from teams.quotas.terms import Quota


def get_team(user: User, namespace: str) -> Team:
    """To outsiders, a team does not exist."""
    return get_object_or_404(Team.objects.visible_to(user.access.scope), namespace=namespace)


def create(actor: User, given: TeamInput) -> Team:
    """Creates or adopts the namespace. A refusal leaves nothing behind."""
    team = Team(name=given.name, namespace=given.namespace or _namespace_from(given.name))
    with audit.recording(actor, "team.create", team.name, namespace=team.namespace) as details:
        actor.access.check_site_admin("create teams")
        if not team.namespace:
            raise Refusal("No namespace can be made of this name. Give one.", field="namespace")
        _check_unique(team)
        memberships = _first_memberships(team, given)
        existing = namespaces.find_adoptable(team.namespace)
        team.is_isolated = bool(existing and namespaces.is_isolated(existing))
        # The row comes first because it can be taken back: we never delete a namespace.
        _insert(team, memberships)
        try:
            if existing:  # an earlier team's grants may have raised it
                namespaces.set_pod_security(existing)
            else:
                namespaces.create(team.namespace)
            if given.quota:
                set_quota(actor, team, given.quota)
        except Refusal:
            _remove(team)
            raise
        details.append("adopted its namespace" if existing else "created its namespace")
    for each in memberships:
        detail = f"as {each.get_role_display()}"
        audit.record(
            actor, "member.add", each.user.username, namespace=team.namespace, detail=detail
        )
    return team


def update(actor: User, team: Team, given: TeamChanges) -> Team:
    with audit.recording(actor, "team.update", team.name, namespace=team.namespace) as details:
        actor.access.check_site_admin("change a team's settings")
        if given.name not in (None, team.name):
            team.name = given.name
            _check_unique(team)
            details.append(f"renamed to {team.name}")
        if given.quota:
            terms = quota_of(team.namespace).model_dump() | given.quota.model_dump(
                exclude_unset=True
            )
            set_quota(actor, team, Quota.model_validate(terms))
        groups = given.sso_groups
        if groups is not None:
            team.sso_groups = {role: names for role, names in groups.items() if names}
            details += (
                f"{role} groups: {', '.join(names) or 'none'}" for role, names in groups.items()
            )
        with transaction.atomic():
            team.save(update_fields=["name", "sso_groups"])
            # Groups as last heard are good enough to take access away, but not to let anyone in.
            members.follow_groups([team], list(User.objects.filter(memberships__team=team)))
    return team


def delete(actor: User, team: Team) -> None:
    """The namespace and its jobs stay."""
    with audit.recording(actor, "team.delete", team.name, namespace=team.namespace):
        actor.access.check_site_admin("delete teams")
        lift_quota(team)
        _remove(team)


def _namespace_from(name: str) -> str:
    return slugify(name.replace("_", " ").replace(".", " ").replace("/", " "))[:63].strip("-")


def _check_unique(team: Team) -> None:
    others = Team.objects.exclude(pk=team.pk)
    if other := others.filter(name__iexact=team.name).first():
        raise Clash(f"There already is a team named {other}.", field="name")
    if other := others.filter(namespace=team.namespace).first():
        raise Clash(f"{team.namespace} belongs to the team {other}.", field="namespace")


def _first_memberships(team: Team, given: TeamInput) -> list[Membership]:
    people = members.find_users([member.username for member in given.members], field="members")
    roles: dict[User, int] = {}
    for user, member in zip(people, given.members, strict=True):
        if roles.setdefault(user, member.as_role) != member.as_role:
            raise Refusal(f"{user} is given twice, with different roles.", field="members")
    return [Membership(team=team, user=user, role=role) for user, role in roles.items()]


def _insert(team: Team, memberships: list[Membership]) -> None:
    try:
        with transaction.atomic():
            team.save()
            Membership.objects.bulk_create(memberships)
            if not team.is_isolated:  # the label may have come since we looked
                namespaces.follow_isolation([team.namespace])
            live.publish(team.member_topics())
    except IntegrityError:
        raise Clash("Another team has just taken this name or namespace.") from None


@transaction.atomic
def _remove(team: Team) -> None:
    live.publish(team.member_topics())
    team.delete()
