from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from teams.requests import PageRequest
from teams.teams import get_team


@require_safe
def team(request: PageRequest, namespace: str) -> HttpResponse:
    team = get_team(request.user, namespace)
    memberships = team.memberships.select_related("user").order_by("user__username")
    return render(request, "teams/members.html", {"team": team, "memberships": memberships})
