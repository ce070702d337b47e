from functools import partial
from typing import Any

from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_http_methods, require_safe
from drf_spectacular.utils import extend_schema
from rest_framework.response import Response
from rest_framework.views import APIView

from core.panels import Panel
from core.replies import Problem, Reply
from jobs.admission.forms import QuotaForm
from jobs.admission.ledger import Ledger
from jobs.admission.models import Reservation
from jobs.admission.panels import Gauge, QuotaInUse, people, standing
from teams.models import User
from teams.quotas.actions import quota_of, set_quota
from teams.quotas.terms import Quota
from teams.requests import ApiRequest, PageRequest
from teams.sockets import PanelConsumer
from teams.teams import get_team


@require_safe
def quota(request: PageRequest, namespace: str) -> HttpResponse:
    user = request.user
    team = get_team(user, namespace)
    in_use = QuotaInUse(namespace, user.pk, user.access.scope)
    return render(request, "jobs/quota/page.html", {"team": team, "in_use": in_use})


@require_http_methods(["GET", "HEAD", "POST"])
def edit(request: PageRequest, namespace: str) -> HttpResponse:
    team = get_team(request.user, namespace)
    form = QuotaForm(request.POST or None, team, quota_of(namespace))
    if form.attempt(Quota, partial(set_quota, request.user, team)):
        messages.success(request, "Saved the quota. Jobs that already run keep running.")
        return redirect("quota", namespace)
    request.user.access.check_site_admin("set quotas")
    return render(request, "jobs/quota/edit.html", {"team": team, "form": form}, status=form.status)


class QuotaConsumer(PanelConsumer):
    def panels(self, user: User, query: QueryDict, **route: Any) -> list[Panel]:
        team = get_team(user, route["namespace"])
        return [QuotaInUse(team.namespace, user.pk, user.access.scope)]


class QuotaUse(Reply):
    limits: list[Gauge]
    people: list[Gauge]
    waiting: int


class QuotaUseView(APIView):
    @extend_schema(operation_id="teams_quota_use", responses={200: QuotaUse, "4XX": Problem})
    def get(self, request: ApiRequest, namespace: str) -> Response:
        """What is in use against each limit, and how many jobs wait."""
        ledger = Ledger(get_team(request.user, namespace).namespace)
        return Response(
            QuotaUse(
                limits=standing(ledger, request.user),
                people=people(ledger, request.user.access.scope),
                waiting=Reservation.objects.waiting(namespace).count(),
            )
        )


urlpatterns = [
    path("teams/<slug:namespace>/quota/", quota, name="quota"),
    path("teams/<slug:namespace>/quota/edit/", edit, name="edit-quota"),
]
api = [path("teams/<slug:namespace>/quota/", QuotaUseView.as_view(), name="quota-use")]
sockets = [QuotaConsumer.at("ws/teams/<slug:namespace>/quota/")]
