"""Failures as pages, or as JSON under `/api/`."""

import sys
from http import HTTPStatus

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseNotAllowed, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

from core.errors import DATABASE_AWAY, DatabaseAway, Refusal
from core.limits import TooMany

TITLES = {
    HTTPStatus.BAD_REQUEST: "That did not work",
    HTTPStatus.FORBIDDEN: "You may not do this",
    HTTPStatus.NOT_FOUND: "Page not found",
    HTTPStatus.METHOD_NOT_ALLOWED: "This is not a page",
    HTTPStatus.CONFLICT: "That is not possible now",
    HTTPStatus.INTERNAL_SERVER_ERROR: "Something went wrong",
}


def _failure(
    request: HttpRequest, status: HTTPStatus, message: str, *, is_bare: bool = False
) -> HttpResponse:
    if request.path.startswith("/api/v1/"):
        return JsonResponse({"detail": message, "errors": {}}, status=status)
    title = TITLES.get(status, status.phrase.capitalize())
    context = {"status": status.value, "title": title, "message": message}
    if is_bare:  # the user and the notices need the database
        return HttpResponse(render_to_string("error.html", context), status=status)
    return render(request, "error.html", context, status=status)


def refused(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    is_bare = isinstance(refusal, DatabaseAway | TooMany)
    response = _failure(request, refusal.status, str(refusal), is_bare=is_bare)
    for name, value in (refusal.headers or {}).items():
        response[name] = value
    return response


class RefusalMiddleware(MiddlewareMixin):
    def process_request(self, request: HttpRequest) -> None:
        if "\0" in request.path:  # which PostgreSQL cannot even look for
            raise Http404

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return refused(request, error) if isinstance(error, Refusal) else None

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        """Django's own 405 is a blank page, which a reader meets by reloading after a form."""
        if not isinstance(response, HttpResponseNotAllowed) or request.method != "GET":
            return response
        message = "This address belongs to a button, and nothing was done. Go back and press it."
        page = _failure(request, HTTPStatus.METHOD_NOT_ALLOWED, message)
        page["Allow"] = response["Allow"]
        return page


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _failure(request, HTTPStatus.BAD_REQUEST, "The request is malformed.")


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    message = "This form is too old, or came from another site. Go back, reload and try again."
    return _failure(request, HTTPStatus.FORBIDDEN, message)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    message = "Your account has no access to this. A GPUDeck admin can give it."
    return _failure(request, HTTPStatus.FORBIDDEN, message)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    message = "There is nothing at this address, or it belongs to a team that you are not in."
    return _failure(request, HTTPStatus.NOT_FOUND, message)


def too_many_requests(request: HttpRequest) -> HttpResponse:
    message = "There were too many attempts. Wait a minute and try again."
    return _failure(request, HTTPStatus.TOO_MANY_REQUESTS, message)


def server_error(request: HttpRequest) -> HttpResponse:
    if isinstance(sys.exception(), DATABASE_AWAY):
        return refused(request, DatabaseAway())
    message = "GPUDeck failed, and has logged why. Your jobs are not affected."
    return _failure(request, HTTPStatus.INTERNAL_SERVER_ERROR, message, is_bare=True)
