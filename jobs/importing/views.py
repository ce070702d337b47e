from collections.abc import Mapping

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from core.errors import Refusal
from jobs import submit
from jobs.forms import SpecForm, namespaces_for
from jobs.importing import reading
from jobs.views import preview_of
from teams.requests import PageRequest


@require_http_methods(["GET", "HEAD", "POST"])
def page(request: PageRequest) -> HttpResponse:
    if request.method != "POST":
        return _page(request, {"namespace": request.GET.get("namespace")})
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
def draft(request: PageRequest) -> HttpResponse:
    """The form with what had been typed into it."""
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


def _page(
    request: PageRequest, typed: Mapping[str, object], problem: Refusal | None = None
) -> HttpResponse:
    context = {"typed": typed, "problem": problem, "namespaces": namespaces_for(request.user)}
    return render(request, "jobs/importing/page.html", context, status=400 if problem else 200)
