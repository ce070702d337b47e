from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from dashboard.overview import overview_panels
from teams.requests import PageRequest


@require_safe
def overview(request: PageRequest) -> HttpResponse:
    return render(request, "dashboard/overview.html", overview_panels(request.user))


@require_safe
def api_reference(request: PageRequest) -> HttpResponse:
    return render(request, "dashboard/api.html")


@login_not_required
@require_safe
def health(request: HttpRequest) -> HttpResponse:
    return HttpResponse("OK", content_type="text/plain")
