"""One box that finds jobs, nodes, models and teams, as far as the asker may see them."""

from contextlib import suppress
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from django.views.decorators.vary import vary_on_headers

from core.queries import Query
from core.words import with_words
from jobs.models import Job
from jobs.queries import JobFilter
from models_registry.models import RegisteredModel
from nodes import fleet
from nodes.queries import NodeFilter
from teams.access import Scope
from teams.models import Team
from teams.requests import PageRequest

MOST_OF_A_KIND = 5


class SearchQuery(Query):
    q: str = ""


@require_safe
@vary_on_headers("HX-Request")
def search(request: PageRequest) -> HttpResponse:
    text = SearchQuery.parse(request.GET).q
    found = _find(text, request.user.access.scope) if text else {}
    template = "dashboard/found.html" if request.htmx else "dashboard/search.html"
    return render(request, template, {"q": text, "found": found, "most": MOST_OF_A_KIND})


def _find(text: str, scope: Scope) -> dict[str, list[Any]]:
    """Of each kind, one more than is shown, which tells that there are more."""
    models = RegisteredModel.objects.visible_to(scope).order_by("-updated_at")
    named = with_words(text, "name", "namespace")
    matches: dict[str, Any] = {
        "jobs": _jobs(text, scope),
        "nodes": NodeFilter(q=text).apply(fleet.current().by_name.values()),
        "models": models.filter(named),
        "teams": Team.objects.visible_to(scope).filter(named).order_by("name"),
    }
    return {kind: rows for kind, all_ in matches.items() if (rows := [*all_[: MOST_OF_A_KIND + 1]])}


def _jobs(text: str, scope: Scope) -> list[Job]:
    """The newest first, but a job of exactly that name before those that only contain it."""
    jobs = Job.objects.visible_to(scope).only("name", "namespace", "status", "created_at")
    with suppress(ValueError):
        return list(jobs.filter(pk=UUID(text)))
    ids = [
        job_id
        for wanted in (JobFilter(name=text), JobFilter(q=text))
        for job_id in _newest(wanted.apply(scope))
    ]
    return sorted(jobs.filter(pk__in=ids), key=lambda job: ids.index(job.pk))


def _newest(jobs: QuerySet[Job]) -> QuerySet[Job, UUID]:
    return jobs.order_by("-created_at").values_list("pk", flat=True)[: MOST_OF_A_KIND + 1]
