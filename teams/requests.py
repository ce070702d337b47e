"""Who a request comes from. The types are for views that only signed-in users reach."""

from ipaddress import ip_address
from typing import Any

from django.conf import settings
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


def client_address(request: HttpRequest) -> str:
    """Each proxy appends its peer to X-Forwarded-For. What comes before ours is hearsay."""
    peer = request.META.get("REMOTE_ADDR", "")
    hops = [*request.headers.get("X-Forwarded-For", "").split(","), peer]
    try:
        return str(ip_address(hops[-1 - settings.PROXY_COUNT].strip()))
    except (IndexError, ValueError):  # it did not come through the proxies
        return peer


def public_url(request: HttpRequest | Request, path: str) -> str:
    """An address to hand to someone else."""
    return settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)
