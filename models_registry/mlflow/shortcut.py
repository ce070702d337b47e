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
        request.get_host()  # which refuses a host that is not ours
        audit.client_address.set(client_address(request))
        match = resolve(request.path)
        response = match.func(request, **match.kwargs)
        response["Content-Length"] = len(response.content)
        return response
