from functools import partial

from django.contrib import messages
from django.db.models import Count
from django.db.models.functions import Lower
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from core.listing import Listing
from core.queries import Query
from teams import members, namespaces, teams
from teams.access import Role
from teams.forms import MembersForm, NewTeamForm, SsoGroupsForm, TeamSettingsForm
from teams.inputs import MembersInput, RoleName, TeamChanges, TeamInput
from teams.models import Team
from teams.requests import PageRequest


class TeamsQuery(Listing):
    sorts = {"name": Lower("name"), "namespace": "namespace", "people": "size"}

    sort: str = "name"


class MembersQuery(Listing):
    sorts = {"name": Lower("user__username"), "role": "role"}

    sort: str = "-role"


class RoleChoice(Query):
    role: RoleName


@require_http_methods(["GET", "HEAD", "POST"])
def team_list(request: PageRequest) -> HttpResponse:
    form = NewTeamForm(request.POST or None)
    if team := form.attempt(TeamInput, partial(teams.create, request.user)):
        messages.success(request, f"Created {team}, with the namespace {team.namespace}.")
        return redirect(team)
    query = TeamsQuery.parse(request.GET)
    visible = Team.objects.visible_to(request.user.access.scope)
    counted = visible.annotate(size=Count("memberships")).order_by(*query.ordering)
    context = {
        "form": form,
        "query": query,
        "page": query.page_of(counted),
        "roles": dict(request.user.memberships.values_list("team", "role")),
        "unclaimed": namespaces.unclaimed() if request.user.is_superuser else [],
    }
    return render(request, "teams/teams.html", context, status=form.status)


@require_http_methods(["GET", "HEAD", "POST"])
def team(request: PageRequest, namespace: str) -> HttpResponse:
    team = teams.get_team(request.user, namespace)
    form = MembersForm(request.POST or None)
    added = form.attempt(MembersInput, partial(members.add, request.user, team))
    if added is not None:
        who = added[0] if len(added) == 1 else f"{len(added)} people"
        kept = " Whoever was in the team already keeps their role."
        is_all = len(added) == len(form.cleaned_data["usernames"])
        messages.success(request, f"Added {who if added else 'nobody'}.{'' if is_all else kept}")
        return redirect(team)
    query = MembersQuery.parse(request.GET)
    rows = team.memberships.select_related("user")
    page = query.page_of(rows.order_by(query.ordering[0], Lower("user__username")))
    context = {"team": team, "form": form, "query": query, "page": page}
    return render(request, "teams/members.html", context, status=form.status)


@require_POST
def set_role(request: PageRequest, namespace: str, username: str) -> HttpResponse:
    team = teams.get_team(request.user, namespace)
    role = Role.named(RoleChoice.parse(request.POST).role)
    members.set_role(request.user, team, username, role)
    messages.success(request, f"{username} now has the role {role.label}.")
    return redirect(team)


@require_POST
def remove_member(request: PageRequest, namespace: str, username: str) -> HttpResponse:
    team = teams.get_team(request.user, namespace)
    user = members.remove(request.user, team, username)
    returning = " Unless they leave its single sign-on group, their next sign-in brings them back."
    note = returning if team.role_for(user.sso_groups) else ""
    messages.success(request, f"Removed {user} from {team}.{note}")
    return redirect("teams:teams" if user == request.user else team)


@require_http_methods(["GET", "HEAD", "POST"])
def team_settings(request: PageRequest, namespace: str) -> HttpResponse:
    team = teams.get_team(request.user, namespace)
    renaming = "name" in request.POST
    naming = TeamSettingsForm(request.POST if renaming else None, initial={"name": team.name})
    groups = SsoGroupsForm(None if renaming else request.POST or None, team.sso_groups)
    form = naming if renaming else groups
    if form.attempt(TeamChanges, partial(teams.update, request.user, team)):
        messages.success(request, "Saved.")
        return redirect("teams:settings", namespace)
    request.user.access.check_site_admin("change a team's settings")
    team.refresh_from_db()  # without a name that was refused
    context = {"team": team, "naming": naming, "groups": groups}
    return render(request, "teams/settings.html", context, status=form.status)


@require_POST
def delete(request: PageRequest, namespace: str) -> HttpResponse:
    team = teams.get_team(request.user, namespace)
    teams.delete(request.user, team)
    messages.success(request, f"Deleted {team}. The namespace {namespace} and its jobs stay.")
    return redirect("teams:teams")
