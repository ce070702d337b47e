from collections.abc import Callable
from uuid import UUID

import pydantic
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from cluster.resources import JsonObject
from core.errors import Refusal
from core.queries import Query
from core.validation import problems_by_field
from jobs import actions
from jobs.forms import SpecForm
from jobs.kinds import form_kind_named
from jobs.kinds.serving.vllm import VLLM
from jobs.lifecycle import suspension
from jobs.models import Job
from jobs.serving import traffic, updates
from jobs.serving.forms import UpdateForm
from jobs.serving.panels import ServiceList, ServiceListQuery, ServiceState
from jobs.serving.versions import get_versions, serving_of
from teams.requests import PageRequest

page_with_form = require_http_methods(["GET", "HEAD", "POST"])


class RollbackQuery(Query):
    update: int | None = pydantic.Field(None, description="Refuse unless this is the last one.")


@require_safe
def service_list(request: PageRequest) -> HttpResponse:
    rows = ServiceList(request.user.access.scope, ServiceListQuery.parse(request.GET))
    return render(request, "jobs/serving/list.html", {"rows": rows})


@require_safe
def new(request: PageRequest, template: JsonObject) -> HttpResponse:
    form = SpecForm(form_kind_named(VLLM["type"]), request.user, initial=template)
    return render(request, "jobs/new.html", {"form": form})


@require_safe
def detail(request: PageRequest, namespace: str, service: str) -> HttpResponse:
    state = ServiceState.of(request.user, namespace, service)
    return render(request, "jobs/serving/detail.html", {"state": state})


@page_with_form
def update(request: PageRequest, version_id: UUID) -> HttpResponse:
    user, job = request.user, _get_version(request, version_id)
    actions.check_control(job, user)
    form = UpdateForm(updates.settings_of(job, user), request.POST or None)
    context: dict[str, object] = {"job": job, "serving": serving_of(job), "form": form}
    if form.is_valid():
        try:
            if "apply" in request.POST:
                try:
                    updates.update(job, user, form.changes, request.POST["apply"])
                except updates.Outdated as outdated:
                    context["outdated"] = outdated
                else:
                    return _back_to(job)
            context["proposal"] = updates.propose(job, user, form.changes)
        except pydantic.ValidationError as error:
            form.complain(error)
        except Refusal as refusal:
            form.refuse(refusal)
    status = 400 if form.errors else 409 if "outdated" in context else 200
    return render(request, "jobs/serving/update.html", context, status=status)


@require_POST
def roll_back(request: PageRequest, version_id: UUID) -> HttpResponse:
    job, which = _get_version(request, version_id), RollbackQuery.parse(request.GET).update
    return _attempt(request, job, "roll back", lambda: updates.roll_back(job, request.user, which))


@page_with_form
def scale_to_zero(request: PageRequest, version_id: UUID) -> HttpResponse:
    job = _get_version(request, version_id)
    if request.method == "POST":
        return _attempt(request, job, "stop", lambda: suspension.suspend(job, request.user))
    actions.check_control(job, request.user)
    return render(request, "jobs/serving/zero.html", {"job": job, "serving": serving_of(job)})


@require_POST
def scale_back(request: PageRequest, version_id: UUID) -> HttpResponse:
    job = _get_version(request, version_id)
    return _attempt(request, job, "start", lambda: suspension.resume(job, request.user))


@page_with_form
def split(request: PageRequest, namespace: str, service: str) -> HttpResponse:
    jobs = get_versions(request.user.access.scope, namespace, service)
    for job in jobs:
        actions.check_control(job, request.user)
    weights: dict[str, object] = {**traffic.last_seen(namespace, service)}
    problems = []
    if request.method == "POST":
        weights = dict(zip(*map(request.POST.getlist, ("version", "weight")), strict=False))
        try:
            given = traffic.Split.model_validate({"weights": weights})
            traffic.split(request.user, namespace, service, given)
            return _back_to(jobs[0])
        except pydantic.ValidationError as error:
            problems = [said for found in problems_by_field(error).values() for said in found]
        except Refusal as refusal:
            problems = [str(refusal)]
    versions = {serving_of(job).version: job for job in jobs}
    context = {"job": jobs[0], "versions": versions, "weights": weights, "problems": problems}
    return render(request, "jobs/serving/split.html", context, status=400 if problems else 200)


def _get_version(request: PageRequest, version_id: UUID) -> Job:
    job = actions.get_job(request.user, version_id)
    if not job.service:
        raise Http404
    return job


def _attempt(request: PageRequest, job: Job, verb: str, act: Callable[[], None]) -> HttpResponse:
    actions.check_control(job, request.user)
    try:
        act()
    except Refusal as refusal:
        messages.error(request, f"Could not {verb} {job.name}. {refusal}")
    return _back_to(job)


def _back_to(job: Job) -> HttpResponse:
    if job.is_finished:
        return redirect(job)
    return redirect("services:detail", job.namespace, job.service)


app_name = "services"
urlpatterns = [
    path("", service_list, name="list"),
    path("new/", new, {"template": {}}, name="new"),
    path("vllm/", new, {"template": VLLM}, name="new-vllm"),
    path("<uuid:version_id>/update/", update, name="update"),
    path("<uuid:version_id>/roll-back/", roll_back, name="roll-back"),
    path("<uuid:version_id>/scale-to-zero/", scale_to_zero, name="scale-to-zero"),
    path("<uuid:version_id>/scale-back/", scale_back, name="scale-back"),
    path("<slug:namespace>/<str:service>/", detail, name="detail"),
    path("<slug:namespace>/<str:service>/traffic/", split, name="split"),
]
