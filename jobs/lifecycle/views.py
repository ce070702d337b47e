from collections.abc import Callable
from uuid import UUID

import pydantic
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from core.errors import Clash, Refusal
from jobs import actions
from jobs.drafts import current_site
from jobs.forms import SpecForm, namespaces_for
from jobs.forms.options_form import OptionsForm
from jobs.kinds import form_kind_named
from jobs.lifecycle import bulk, rerun, scaling, suspension
from jobs.manifests import as_yaml
from jobs.models import Job
from jobs.policy.masking import MASK, has_mask
from teams.models import User
from teams.requests import PageRequest

USUAL_AGE = "30d"


def _acting(verb: str, act: Callable[[Job, User], object]) -> Callable[..., HttpResponse]:
    @require_POST
    def view(request: PageRequest, job_id: UUID) -> HttpResponse:
        actions.check_control(job := actions.get_job(request.user, job_id), request.user)
        try:
            act(job, request.user)
        except Refusal as refusal:
            messages.error(request, f"Could not {verb} {job.name}. {refusal}")
        return redirect(job)

    return view


@require_POST
def delete(request: PageRequest, job_id: UUID) -> HttpResponse:
    actions.check_control(job := actions.get_job(request.user, job_id), request.user)
    try:
        actions.delete(job, request.user)
    except Refusal as refusal:
        messages.error(request, f"Could not delete {job.name}. {refusal}")
        return redirect(job)
    messages.success(request, f"Deleted {job.name}. Its record and logs are under “Deleted”.")
    return redirect(reverse("jobs:list", query=request.GET))


@require_POST
def run_again(request: PageRequest, job_id: UUID) -> HttpResponse:
    job = actions.get_job(request.user, job_id)
    fixes = {"": {}, **{fix.summary: fix.changes for fix in job.diagnosis.fixes}}
    try:
        if (changes := fixes.get(request.POST.get("fix", ""))) is None:
            raise Clash("That change is no longer on offer.")
        return redirect(rerun.rerun(job, request.user, changes))
    except rerun.HiddenValues:
        return redirect("jobs:clone", job.pk)
    except Refusal as refusal:
        messages.error(request, f"Could not rerun {job.name}. {refusal}")
    except pydantic.ValidationError:
        messages.error(
            request, f"Some options of {job.name} are no longer valid. Clone it instead."
        )
    return redirect(job)


@require_safe
def clone(request: PageRequest, job_id: UUID) -> HttpResponse:
    job = actions.get_job(request.user, job_id)
    source = rerun.source_for(job, request.user)
    context: dict[str, object] = {"original": job, "mask": has_mask(source) and MASK}
    if "manifests" in source:
        typed = {**source, "text": as_yaml(source["manifests"])}
        context |= {"typed": typed, "namespaces": namespaces_for(request.user)}
        return render(request, "jobs/importing/page.html", context)
    form = SpecForm(form_kind_named(source["type"]), request.user, initial=source)
    return render(request, "jobs/new.html", {"form": form, **context})


@require_http_methods(["GET", "HEAD", "POST"])
def scale(request: PageRequest, job_id: UUID) -> HttpResponse:
    actions.check_control(job := actions.get_job(request.user, job_id), request.user)
    try:
        size, notes, _ = scaling.leeway_of(job, current_site())
    except Clash as clash:
        messages.error(request, f"Cannot scale {job.name}. {clash}")
        return redirect(job)
    wish = scaling.scaler_of(job).request_type
    form = OptionsForm(wish, request.POST or None, initial={"workers": size.workers})
    form.notes = notes
    if form.is_valid():
        try:
            scaling.scale(job, request.user, form.options)
        except Refusal as refusal:
            form.refuse(refusal)
        else:
            return redirect(job)
    context = {"job": job, "form": form, "size": size, "pods": job.in_rank_order(job.pods.active())}
    return render(request, "jobs/lifecycle/scale.html", context, status=400 if form.errors else 200)


@require_POST
def confirm_batch(request: PageRequest) -> HttpResponse:
    batch = _batch(request)
    visible = Job.objects.visible_to(request.user.access.scope).filter(pk__in=batch.ids)
    jobs = list(visible.select_related("owner").order_by("-created_at"))
    return render(request, "jobs/lifecycle/batch.html", _listing(batch.action, jobs, request.user))


@require_POST
def run_batch(request: PageRequest) -> HttpResponse:
    """Each reply fills in some rows, and asks for the next ones."""
    batch = _batch(request)
    reply = bulk.run(batch, request.user)
    context = {"name": batch.action, "action": bulk.ACTIONS[batch.action], "reply": reply}
    failures = request.POST.get("failures", "")
    failed = sum(not each.ok for each in reply.results)
    failed += int(failures) if failures.isdecimal() and len(failures) < 9 else 0
    return render(request, "jobs/lifecycle/progress.html", {**context, "failures": failed})


@require_safe
def prune(request: PageRequest) -> HttpResponse:
    typed = {"olderThan": USUAL_AGE, "namespace": "", "owner": ""} | request.GET.dict()
    context = {"typed": typed, "namespaces": namespaces_for(request.user), "problem": ""}
    try:
        if typed["olderThan"].strip().isdecimal():  # seconds, which nobody means here
            raise Refusal(f"Give a unit, such as {typed['olderThan'].strip()}d for days.")
        old = bulk.PruneQuery.parse(typed).jobs_of(request.user)
    except Refusal as refusal:
        context["problem"] = str(refusal).removeprefix("olderThan: ")
        return render(request, "jobs/lifecycle/prune.html", context, status=400)
    jobs = list(old.first_few(bulk.MOST_JOBS).select_related("owner"))
    listing = {"total": old.count(), **_listing("prune", jobs, request.user)}
    return render(request, "jobs/lifecycle/prune.html", context | listing)


def _batch(request: PageRequest) -> bulk.Batch:
    given = {"action": request.POST.get("action"), "ids": request.POST.get("ids", "").split()}
    try:
        return bulk.Batch.model_validate(given)
    except pydantic.ValidationError as error:
        raise Refusal(f"Choose an action, and from 1 to {bulk.MOST_JOBS:,} jobs.") from error


def _listing(name: str, jobs: list[Job], user: User) -> dict[str, object]:
    action = bulk.ACTIONS[name]
    obstacles = bulk.obstacles(action, jobs, user)
    ids = [job.pk for job in jobs if job.pk not in obstacles]
    return {"name": name, "action": action, "jobs": jobs, "obstacles": obstacles, "ids": ids}


urlpatterns = [
    path("bulk/", confirm_batch, name="confirm-batch"),
    path("bulk/run/", run_batch, name="run-batch"),
    path("prune/", prune, name="prune"),
    path("<uuid:job_id>/stop/", _acting("stop", actions.stop), name="stop"),
    path("<uuid:job_id>/suspend/", _acting("suspend", suspension.suspend), name="suspend"),
    path("<uuid:job_id>/resume/", _acting("resume", suspension.resume), name="resume"),
    path("<uuid:job_id>/delete/", delete, name="delete"),
    path("<uuid:job_id>/rerun/", run_again, name="rerun"),
    path("<uuid:job_id>/clone/", clone, name="clone"),
    path("<uuid:job_id>/scale/", scale, name="scale"),
]
