from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from core.errors import Refusal
from jobs import drafts
from jobs.forms import SpecForm
from jobs.forms.timing import TimingForm
from jobs.kinds import WITH_FORMS
from jobs.manifests import as_yaml
from jobs.schedules import actions, either
from jobs.schedules.models import Outcome, Schedule
from jobs.schedules.panels import ListQuery, ScheduleList, ScheduleState
from jobs.schedules.replies import next_runs
from jobs.schedules.timing import time_zones
from teams.requests import PageRequest


@require_safe
def schedule_list(request: PageRequest) -> HttpResponse:
    rows = ScheduleList(request.user.access.scope, ListQuery.parse(request.GET))
    return render(request, "jobs/schedules/list.html", {"rows": rows})


@require_safe
def detail(request: PageRequest, schedule_id: UUID) -> HttpResponse:
    schedule = either.detail(request.user, schedule_id)
    state = ScheduleState.of(request.user, schedule_id)
    context = {"schedule": schedule, "state": state, "yaml": as_yaml([schedule.job])}
    return render(request, "jobs/schedules/detail.html", context)


@require_POST
def foretell(request: PageRequest) -> HttpResponse:
    form = TimingForm(request.POST)
    runs = next_runs(form.options) if form.is_valid() else []
    return render(request, "jobs/schedules/foretold.html", {"timing": form, "runs": runs})


@require_safe
def zones(request: PageRequest) -> HttpResponse:
    context = {"suggestions": {"time-zones": time_zones().values()}}
    return render(request, "jobs/forms/suggestions.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
def edit(request: PageRequest, schedule_id: UUID) -> HttpResponse:
    user, data = request.user, request.POST or None
    schedule = either.get_ours(user, schedule_id)
    actions.check_owner(schedule, user)
    if "manifests" in schedule.spec:
        return _edit_timing(request, schedule)
    initial = {**schedule.spec, "timing": schedule.terms}
    form = SpecForm(WITH_FORMS[schedule.spec["type"]], user, data, initial)
    if form.is_valid() and form.timing.is_valid():
        try:
            return redirect(actions.update(schedule, user, form.options, form.timing.options))
        except Refusal as refusal:
            form.refuse(refusal)
    context = {"form": form, "schedule": schedule}
    return render(request, "jobs/new.html", context, status=400 if data else 200)


def _edit_timing(request: PageRequest, schedule: Schedule) -> HttpResponse:
    timing = TimingForm(request.POST or None, schedule.terms)
    if timing.is_valid():
        spec = drafts.restore(schedule.spec)
        try:
            return redirect(actions.update(schedule, request.user, spec, timing.options))
        except Refusal as refusal:
            timing.refuse(refusal)
    context, status = {"timing": timing, "schedule": schedule}, 400 if timing.is_bound else 200
    return render(request, "jobs/schedules/edit_timing.html", context, status=status)


@require_POST
def set_suspended(request: PageRequest, schedule_id: UUID, suspend: bool) -> HttpResponse:
    either.set_suspended(request.user, schedule_id, suspend)
    return redirect("schedules:detail", schedule_id)


@require_POST
def run_now(request: PageRequest, schedule_id: UUID) -> HttpResponse:
    run = actions.run_now(either.get_ours(request.user, schedule_id), request.user)
    if run.outcome != Outcome.SUBMITTED:
        messages.error(request, f"The run was {run.outcome.lower()}. The history says why.")
    return redirect(run.schedule)


@require_POST
def delete(request: PageRequest, schedule_id: UUID) -> HttpResponse:
    either.delete(request.user, schedule_id)
    messages.success(request, "Deleted the schedule.")
    return redirect("schedules:list")


app_name = "schedules"
urlpatterns = [
    path("", schedule_list, name="list"),
    path("foretell/", foretell, name="foretell"),
    path("time-zones/", zones, name="time-zones"),
    path("<uuid:schedule_id>/", detail, name="detail"),
    path("<uuid:schedule_id>/edit/", edit, name="edit"),
    path("<uuid:schedule_id>/suspend/", set_suspended, {"suspend": True}, name="suspend"),
    path("<uuid:schedule_id>/resume/", set_suspended, {"suspend": False}, name="resume"),
    path("<uuid:schedule_id>/run/", run_now, name="run"),
    path("<uuid:schedule_id>/delete/", delete, name="delete"),
]
