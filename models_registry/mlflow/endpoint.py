"""The one view behind `/api/2.0/mlflow/`. It takes tokens only, so it needs no CSRF check."""

from http import HTTPStatus
from typing import Any

import msgspec
import pydantic
from django.http import HttpRequest, HttpResponse
from rest_framework.exceptions import ParseError

from core.errors import Refusal
from core.rest import JsonParser
from core.validation import problems_by_field
from models_registry.mlflow.callers import Caller
from models_registry.mlflow.calls import CALLS

REPEATED = ("order_by", "stages")
CODES = {
    HTTPStatus.BAD_REQUEST: ("INVALID_PARAMETER_VALUE", 400),
    HTTPStatus.UNAUTHORIZED: ("UNAUTHENTICATED", 401),
    HTTPStatus.FORBIDDEN: ("PERMISSION_DENIED", 403),
    HTTPStatus.NOT_FOUND: ("RESOURCE_DOES_NOT_EXIST", 404),
    HTTPStatus.CONFLICT: ("RESOURCE_ALREADY_EXISTS", 400),
    HTTPStatus.TOO_MANY_REQUESTS: ("REQUEST_LIMIT_EXCEEDED", 429),
}


def answer(request: HttpRequest, call: str) -> HttpResponse:
    try:
        return _answer(request, call)
    except Refusal as refusal:
        return _error(*CODES[refusal.status], str(refusal))
    except ParseError as error:
        return _error(*CODES[HTTPStatus.BAD_REQUEST], str(error))
    except pydantic.ValidationError as error:
        problems = (f"{field}: {found[0]}" for field, found in problems_by_field(error).items())
        return _error(*CODES[HTTPStatus.BAD_REQUEST], " ".join(problems))


def _answer(request: HttpRequest, call: str) -> HttpResponse:
    caller = Caller.of(request.headers.get("Authorization", ""))
    if call not in CALLS:
        message = f"GPUDeck is only a model registry, and has no “{call:.100}”."
        return _error("ENDPOINT_NOT_FOUND", 404, message)
    if request.method not in CALLS[call]:
        return _error("BAD_REQUEST", 405, f"{call} takes {' or '.join(CALLS[call])}.")
    takes, handler = CALLS[call][request.method]
    given = {name: value for name, value in _parameters(request).items() if value is not None}
    reply = handler(caller, takes.model_validate(given)) or {}
    return _json({name: value for name, value in reply.items() if value})


def _parameters(request: Any) -> dict[str, Any]:
    if request.method != "GET":
        return JsonParser().parse(request)
    return {name: given if name in REPEATED else given[-1] for name, given in request.GET.lists()}


def _error(code: str, status: int, message: str) -> HttpResponse:
    return _json({"error_code": code, "message": message}, status)


def _json(body: dict[str, Any], status: int = 200) -> HttpResponse:
    return HttpResponse(msgspec.json.encode(body), "application/json", status)
