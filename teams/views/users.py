from functools import partial

from django.contrib import messages
from django.db.models.functions import Lower
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST

from core.errors import Clash
from core.listing import Listing
from teams import members, users
from teams.forms import NewMemberForm, NewUserForm, UserForm
from teams.inputs import MembersInput, UserChanges, UserInput
from teams.models import Team
from teams.requests import PageRequest, public_url
from teams.teams import get_team


class UserListQuery(users.UserFilter, Listing):
    sorts = {"name": Lower("username"), "seen": "last_login"}

    sort: str = "name"


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def user_list(request: PageRequest) -> HttpResponse:
    form = NewUserForm(request.POST or None)
    if invitation := form.attempt(UserInput, partial(users.create, request.user)):
        return _show_link(request, invitation)
    query = UserListQuery.parse(request.GET)
    found = query.apply(request.user).order_by("-is_active", *query.ordering)
    page = query.page_of(found)
    context = {"form": form, "query": query, "page": page}
    return render(request, "teams/users.html", context, status=form.status)


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def invite_member(request: PageRequest, namespace: str) -> HttpResponse:
    team, form = get_team(request.user, namespace), NewMemberForm(request.POST or None)
    if invitation := form.attempt(UserInput, partial(users.create, request.user)):
        joining = MembersInput(usernames=[invitation.user.username], role=form.cleaned_data["role"])
        members.add(request.user, team, joining)
        return _show_link(request, invitation, team)
    request.user.access.check_site_admin("manage users")
    return render(request, "teams/invite.html", {"team": team, "form": form}, status=form.status)


@require_http_methods(["GET", "HEAD", "POST"])
def user(request: PageRequest, username: str) -> HttpResponse:
    form = UserForm(request.POST or None)
    if saved := form.attempt(UserChanges, partial(users.update, request.user, username)):
        messages.success(request, f"Saved {saved}.")
        return redirect("overview" if saved == request.user and not saved.is_superuser else saved)
    request.user.access.check_site_admin("manage users")
    shown = users.get_user(request.user, username)
    form.initial = {
        "email": shown.email,
        "kubernetesName": shown.kubernetes_name,
        "isSiteAdmin": shown.is_superuser,
    }
    return render(request, "teams/user.html", {"form": form, "user": shown}, status=form.status)


@require_POST
def set_active(request: PageRequest, username: str, is_active: bool) -> HttpResponse:
    try:
        saved = users.update(request.user, username, UserChanges(is_active=is_active))
        messages.success(request, f"{saved} is {'active again' if is_active else 'deactivated'}.")
    except Clash as clash:
        messages.error(request, str(clash))
    return redirect("teams:user", username)


@never_cache
@require_POST
def reset(request: PageRequest, username: str) -> HttpResponse:
    return _show_link(request, users.reset(request.user, username))


def _show_link(
    request: PageRequest, invitation: users.Invitation, team: Team | None = None
) -> HttpResponse:
    context = {"user": invitation.user, "team": team, "link": public_url(request, invitation.path)}
    return render(request, "teams/link.html", context)
