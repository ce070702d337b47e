from typing import Annotated

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from pydantic import Field

from teams.audit_search import AuditFilter
from teams.requests import PageRequest

ROWS_PER_PAGE = 50


class AuditQuery(AuditFilter):
    before: Annotated[int, Field(ge=0, lt=2**63)] = 0


@require_safe
def audit_log(request: PageRequest) -> HttpResponse:
    query = AuditQuery.parse(request.GET)
    entries = query.apply(request.user)
    if query.before:
        entries = entries.filter(id__lt=query.before)
    rows = list(entries[: ROWS_PER_PAGE + 1])
    context = {"query": query, "rows": rows[:ROWS_PER_PAGE], "has_older": len(rows) > ROWS_PER_PAGE}
    return render(request, "teams/audit.html", context)
