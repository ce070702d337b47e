"""MLflow's clients bring a token and want JSON, so they pass by the middleware for browsers."""

from django.http import HttpRequest, HttpResponseBase
from django.urls import resolve
from django.utils.deprecation import MiddlewareMixin

from teams import audit
from teams.requests import client_address


class ShortcutMiddleware(MiddlewareMixin):
    def process_request(self, request: HttpRequest) -> HttpResponseBase | None:
        if not request.path.startswith("/api/2.0/mlflow/"):
            return None
        audit.client_address.set(client_address(request))
        match = resolve(request.path)
        return match.func(request, **match.kwargs)
