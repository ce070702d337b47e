from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponseBase
from django_htmx.http import HttpResponseClientRedirect

from teams import audit
from teams.requests import PageRequest, client_address


class AccessMiddleware(LoginRequiredMiddleware):
    """Every page needs a user, unless it is marked `login_not_required`."""

    def process_request(self, request: HttpRequest) -> None:
        audit.client_address.set(client_address(request))

    def handle_no_permission(  # type: ignore[override]
        self, request: PageRequest, view_func: Callable[..., Any]
    ) -> HttpResponseBase:
        if request.htmx:  # or the sign-in page would be swapped into a corner of this one
            page = request.htmx.current_url_abs_path or "/"
            return HttpResponseClientRedirect(redirect_to_login(page).url)
        if request.method == "POST":  # back to the form's page: its action may take no GET
            return redirect_to_login(_referring_page(request))
        return super().handle_no_permission(request, view_func)


def _referring_page(request: HttpRequest) -> str:
    with suppress(ValueError):
        return urlsplit(request.headers.get("Referer", "/"))._replace(scheme="", netloc="").geturl()
    return "/"
