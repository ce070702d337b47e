from collections.abc import Mapping
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST
from pydantic import Field

from core.errors import Refusal
from core.queries import Query
from jobs import actions, submit
from jobs.forms import SpecForm, namespaces_for
from jobs.importing import reading
from jobs.importing.cleaning import cleaned
from jobs.manifests import as_yaml, manifests_of, spec_of
from jobs.views import preview_of
from teams.requests import PageRequest


class SourceQuery(Query):
    job: UUID | None = Field(None, description="The job whose manifests to start from.")
    namespace: str = ""
    name: str = ""


@require_http_methods(["GET", "HEAD", "POST"])
def page(request: PageRequest) -> HttpResponse:
    if request.method != "POST":
        return _page(request, _prefilled(request))
    try:
        imported = _read(request)
        if imported.line:
            timing = imported.timing.chosen() if imported.timing else None
            initial = {**imported.spec.chosen(), "timing": timing}
            form = SpecForm(imported.line.kind, request.user, initial=initial)
            return render(request, "jobs/new.html", {"form": form})
        if "confirmed" in request.POST:
            return redirect(submit.submit_once(imported.spec, request.user))
    except Refusal as refusal:
        return _page(request, request.POST, refusal)
    return _page(request, request.POST)


@require_POST
def preview(request: PageRequest) -> HttpResponse:
    context: dict[str, object] = {}
    if request.POST.get("text", "").strip():
        try:
            context["imported"] = imported = _read(request)
            if imported.line:
                context["form"] = SpecForm(imported.line.kind, request.user)
            with imported.blaming_flags():
                context |= preview_of(imported.spec, request.user)
        except Refusal as refusal:
            context["problem"] = refusal
    return render(request, "jobs/importing/preview.html", context)


def _read(request: PageRequest) -> reading.Imported:
    text, namespace, name = (request.POST.get(key, "") for key in ("text", "namespace", "name"))
    return reading.read(text, namespace, request.user, name=name)


def _prefilled(request: PageRequest) -> dict[str, str]:
    query = SourceQuery.parse(request.GET)
    if not query.job:
        return {"namespace": query.namespace}
    job = actions.get_job(request.user, query.job)
    submitted = (spec_of(job, request.user) or {}).get("manifests")
    bodies = submitted or map(cleaned, manifests_of(job, request.user))
    return {"namespace": job.namespace, "name": query.name, "text": as_yaml(bodies)}


def _page(
    request: PageRequest, typed: Mapping[str, object], problem: Refusal | None = None
) -> HttpResponse:
    context = {"typed": typed, "problem": problem, "namespaces": namespaces_for(request.user)}
    return render(request, "jobs/importing/page.html", context, status=400 if problem else 200)
