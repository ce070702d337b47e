from datetime import date
from functools import partial
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_http_methods, require_safe
from drf_spectacular.utils import extend_schema
from rest_framework.response import Response
from rest_framework.views import APIView

from core.replies import Problem, Reply
from jobs.actions import get_job
from jobs.usage.reports import Usage, periods
from jobs.waste.panels import JobWaste
from jobs.waste.policy import IdlePolicyInput, set_policy
from jobs.waste.reports import MOST_ROWS, Waste, WasteQuery, WasteReport
from teams.forms import ActionForm
from teams.models import Team
from teams.requests import ApiRequest, PageRequest
from teams.teams import get_team


class PolicyForm(ActionForm):
    def __init__(self, data: Any, current: IdlePolicyInput) -> None:
        super().__init__(data, initial=current.model_dump(by_alias=True))
        for name, info in IdlePolicyInput.model_fields.items():
            self.fields[info.alias or name] = (
                forms.BooleanField(label=info.title, required=False)
                if info.annotation is bool
                else forms.IntegerField(label=info.title)
            )


@require_safe
def waste(request: PageRequest) -> HttpResponse:
    scope, query = request.user.access.scope, WasteQuery.parse(request.GET)
    context = {
        "query": query,
        "report": WasteReport(scope, query),
        "teams": dict(Team.objects.visible_to(scope).values_list("namespace", "name")),
        "periods": periods(),
        "most_rows": MOST_ROWS,
    }
    return render(request, "jobs/waste/page.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
def idle_policy(request: PageRequest, namespace: str) -> HttpResponse:
    team = get_team(request.user, namespace)
    current = IdlePolicyInput.of(team)
    form = PolicyForm(request.POST or None, current)
    if form.attempt(IdlePolicyInput, partial(set_policy, request.user, team)):
        messages.success(request, "Saved the idle policy.")
        return redirect("idle-policy", namespace)
    context = {"team": team, "form": form, "policy": current}
    return render(request, "jobs/waste/policy.html", context, status=form.status)


class WasteReply(Reply):
    start: date
    end: date
    total: Usage
    results: list[Waste]


class WasteView(APIView):
    @extend_schema(parameters=WasteQuery.parameters(), responses={200: WasteReply, "4XX": Problem})
    def get(self, request: ApiRequest) -> Response:
        """The 100 jobs, users or teams with the most idle GPU-hours."""
        query = WasteQuery.parse(request.query_params)
        report = WasteReport(request.user.access.scope, query)
        return Response(WasteReply(query.first, query.last, report.usage.total, report.rows))


class JobWasteView(APIView):
    @extend_schema(responses={200: JobWaste, "4XX": Problem})
    def get(self, request: ApiRequest, id: UUID) -> Response:
        """A job's idle GPU-hours and, once it has finished, advice on its size."""
        return Response(JobWaste.of(get_job(request.user, id)))


class IdlePolicyView(APIView):
    @extend_schema(responses={200: IdlePolicyInput, "4XX": Problem})
    def get(self, request: ApiRequest, namespace: str) -> Response:
        """Whether, and when, the team's idle jobs are stopped."""
        current = IdlePolicyInput.of(get_team(request.user, namespace))
        return Response(current.model_dump(by_alias=True))

    @extend_schema(request=IdlePolicyInput, responses={200: IdlePolicyInput, "4XX": Problem})
    def put(self, request: ApiRequest, namespace: str) -> Response:
        """Replaces the policy. Owners who were warned under another are warned anew."""
        team = get_team(request.user, namespace)
        saved = set_policy(request.user, team, IdlePolicyInput.model_validate(request.data))
        return Response(saved.model_dump(by_alias=True))


urlpatterns = [
    path("usage/waste/", waste, name="waste"),
    path("teams/<slug:namespace>/idle-policy/", idle_policy, name="idle-policy"),
]
api = [
    path("usage/waste/", WasteView.as_view(), name="waste"),
    path("jobs/<uuid:id>/waste/", JobWasteView.as_view(), name="job-waste"),
    path("teams/<slug:namespace>/idle-policy/", IdlePolicyView.as_view(), name="idle-policy"),
]
