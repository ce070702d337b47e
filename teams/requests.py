"""Types for views that only signed-in users reach."""

from typing import Any

from django.http import HttpRequest
from django_htmx.middleware import HtmxDetails
from rest_framework.request import Request

from teams.models import User


class PageRequest(HttpRequest):
    user: User
    htmx: HtmxDetails


class ApiRequest(Request):
    user: User
    data: dict[str, Any]  # our parser takes nothing else
