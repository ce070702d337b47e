from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from cluster.namespaces import namespace_names
from core.errors import Refusal
from core.queries import Query
from jobs import actions, submit
from jobs.admission.panels import gauges_for
from jobs.diagnosis import hosts
from jobs.fit.forecast import fit_of
from jobs.forms import SpecForm
from jobs.forms.options_form import typed_in_url
from jobs.kinds import KINDS, form_kind_named
from jobs.kinds.spec import JobSpec
from jobs.manifests import as_yaml, manifests_of
from jobs.panels import JobList, JobListQuery, job_panels
from jobs.presets import templates
from jobs.schedules import actions as schedules
from jobs.suggestions import suggestions_for
from jobs.sweeps import sweep
from teams.models import User
from teams.requests import PageRequest


class StartQuery(Query):
    template: int = 0


class NodeQuery(Query):
    node: str = ""


@require_safe
def job_list(request: PageRequest) -> HttpResponse:
    scope, query = request.user.access.scope, JobListQuery.parse(request.GET)
    namespaces = namespace_names() if scope.everything else sorted(scope.namespaces)
    context = {"jobs": JobList.of(request.user, query), "query": query, "namespaces": namespaces}
    return render(request, "jobs/list.html", context)


@require_safe
def detail(request: PageRequest, job_id: UUID) -> HttpResponse:
    job = actions.get_job(request.user, job_id)
    return render(request, "jobs/detail.html", {"job": job, **job_panels(job, request.user)})


@require_safe
def manifest(request: PageRequest, job_id: UUID) -> HttpResponse:
    job = actions.get_job(request.user, job_id)
    return render(request, "jobs/manifest.html", {"yaml": as_yaml(manifests_of(job, request.user))})


@require_http_methods(["GET", "HEAD", "POST"])
def new(request: PageRequest) -> HttpResponse:
    if template_id := StartQuery.parse(request.GET).template:
        template = templates.get_template(request.user, template_id)
        form = SpecForm(form_kind_named(template.spec["type"]), request.user, initial=template.job)
        return render(request, "jobs/new.html", {"form": form, "template": template})
    form = _spec_form(request)
    if form.is_valid() and all(part.is_valid() for part in form.extras):
        try:
            return _start(request, form)
        except Refusal as refusal:
            form.refuse(refusal)
    return render(request, "jobs/new.html", {"form": form}, status=400 if form.is_bound else 200)


def _start(request: PageRequest, form: SpecForm) -> HttpResponse:
    spec, user = form.options, request.user
    if form.timing.is_wanted and form.sweep.is_wanted:
        raise Refusal("A schedule starts one job at a time, so it takes no sweep.", field="values")
    if form.timing.is_wanted:
        return redirect(schedules.create(user, spec, form.timing.options))
    if not form.sweep.is_wanted:
        return redirect(submit.submit_once(spec, user))
    outcome = sweep.start(spec, form.sweep.options, user)
    if outcome.remaining:
        left = ", ".join(outcome.remaining)
        raise Refusal(f"{outcome.problem} These values got no job: {left}", field="values")
    messages.success(request, f"Submitted {len(outcome.jobs)} jobs.")
    return redirect(reverse("jobs:list", query={"namespace": spec.namespace, "q": f"{spec.name}-"}))


@require_POST
def retype(request: PageRequest) -> HttpResponse:
    """The form with what was typed so far and no complaints yet: for another kind, or a draft."""
    typed = _spec_form(request)
    entries = {**typed.entries(), "timing": typed.timing.entries(), "sweep": typed.sweep.entries()}
    form = SpecForm(typed.kind, request.user, initial=entries)
    return render(request, "jobs/new.html", {"form": form})


@require_POST
def preview(request: PageRequest) -> HttpResponse:
    form = _spec_form(request)
    context: dict[str, object] = {"form": form}
    if form.is_valid():
        try:
            specs = [form.options]
            if form.sweep.is_wanted and form.sweep.is_valid():
                context["swept"] = specs = sweep.specs_of(form.options, form.sweep.options)
            context |= preview_of(specs[0], request.user)
        except Refusal as refusal:
            form.refuse(refusal)
    return render(request, "jobs/preview.html", context)


def preview_of(spec: JobSpec, user: User) -> dict[str, object]:
    plan = submit.plan(spec, user)
    draft, report, _, ledger = plan
    return {
        "fit": fit_of(spec, user, plan),
        "gauges": gauges_for(ledger, user),
        "draft": draft,
        "report": report,
        "creates": [resource.kind for resource, _ in draft.manifests],
        "yaml": as_yaml(body for _, body in draft.manifests),
    }


@require_safe
def suggestions(request: PageRequest) -> HttpResponse:
    namespace = request.GET.get("namespace", "").replace("\0", "")
    found = suggestions_for(namespace) if request.user.access.may_submit_to(namespace) else {}
    return render(request, "jobs/forms/suggestions.html", {"suggestions": found})


@require_safe
def failing_nodes(request: PageRequest) -> HttpResponse:
    only = NodeQuery.parse(request.GET).node
    context = {"failing": hosts.failing_nodes(only), "only": only}
    return render(request, "jobs/answers/failing_nodes.html", context)


def _spec_form(request: PageRequest) -> SpecForm:
    kind = form_kind_named((request.POST or request.GET).get("type", KINDS[0].type))
    initial = typed_in_url(kind.spec_type, request.GET)
    return SpecForm(kind, request.user, request.POST or None, initial=initial)
