from collections.abc import Iterable
from functools import partial
from typing import Any

from django.contrib import messages
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_http_methods, require_safe

from core.listing import Listing
from core.spreadsheets import Row, csv_download
from jobs.usage.prices import Prices, PricesForm, set_prices
from jobs.usage.reports import Usage, UsageQuery, UsageReport, periods
from teams.models import Team
from teams.requests import PageRequest
from teams.teams import get_team


class UsagePageQuery(UsageQuery, Listing):
    """With no `sort`, the rows stay as the report ranks them."""

    sorts = {
        "name": lambda usage: usage.key.lower(),
        "allocated": lambda usage: usage.allocated,
        "used": lambda usage: usage.used or 0,
        "utilization": lambda usage: usage.utilization or 0,
        "cost": lambda usage: usage.cost or 0,
    }


class ExportQuery(UsageQuery):
    detailed: bool = False


@require_safe
def usage(request: PageRequest) -> HttpResponse:
    context = _context(request, UsagePageQuery.parse(request.GET))
    teams = Team.objects.visible_to(request.user.access.scope)
    context["teams"] = dict(teams.values_list("namespace", "name"))
    return render(request, "jobs/usage/page.html", context)


@require_safe
def team_usage(request: PageRequest, namespace: str) -> HttpResponse:
    team = get_team(request.user, namespace)
    query = UsagePageQuery.parse({"by": "user", **request.GET.dict(), "namespace": namespace})
    context = _context(request, query) | {"team": team, "teams": {namespace: team.name}}
    return render(request, "jobs/usage/team.html", context)


@require_safe
def export(request: PageRequest) -> StreamingHttpResponse:
    query = ExportQuery.parse(request.GET)
    report = UsageReport(request.user.access.scope, query)
    rows: Iterable[Row]
    if query.detailed:
        keys = ["Day", "Namespace", "User", "Model"]
        rows = ([str(day), *whose, *_cells(usage)] for day, *whose, usage in report.details())
    else:
        keys = ["Namespace" if query.by == "team" else query.by.capitalize()]
        rows = map(_cells, report.rows)
    hours = [f"{name} GPU-hours" for name in ("Allocated", "Measured", "Used", "Priced")]
    header = [*keys, *hours, f"Cost in {report.books.currency}"]
    return csv_download(f"usage-{query.first}-to-{query.last}.csv", header, rows)


@require_http_methods(["GET", "HEAD", "POST"])
def prices(request: PageRequest) -> HttpResponse:
    form = PricesForm(request.POST or None)
    if form.attempt(Prices, partial(set_prices, request.user)):
        messages.success(request, "Saved the prices.")
        return redirect("usage")
    request.user.access.check_site_admin("set prices")
    return render(request, "jobs/usage/prices.html", {"form": form}, status=form.status)


def _context(request: PageRequest, query: UsagePageQuery) -> dict[str, Any]:
    report = UsageReport(request.user.access.scope, query)
    if query.sort:
        page = query.page_of(query.in_order(report.rows))
    else:
        page = query.page_of(report.ranked)
        page.object_list = [Usage.of(*row) for row in page]
    return {"query": query, "report": report, "page": page, "periods": periods()}


def _cells(usage: Usage) -> Row:
    return [usage.key, usage.allocated, usage.measured, usage.used, usage.priced, usage.cost]


urlpatterns = [
    path("usage/", usage, name="usage"),
    path("usage/export/", export, name="export-usage"),
    path("usage/prices/", prices, name="prices"),
    path("teams/<slug:namespace>/usage/", team_usage, name="team-usage"),
]
