from functools import cache
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from dashboard.overview import overview_panels
from teams.requests import PageRequest


@require_safe
def overview(request: PageRequest) -> HttpResponse:
    return render(request, "dashboard/overview.html", overview_panels(request.user))


@require_safe
def api_reference(request: PageRequest) -> HttpResponse:
    return render(request, "dashboard/api.html")


@cache
def _schema() -> dict[str, Any]:
    return SchemaGenerator().get_schema(public=True)


@extend_schema(exclude=True)
class SchemaView(APIView):
    def get(self, request: Request) -> Response:
        return Response(_schema())
