"""How the REST API reads JSON, writes JSON, pages and fails. Replies are msgspec structs."""

from typing import IO, Any

import msgspec
import pydantic
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from drf_spectacular.extensions import OpenApiSerializerExtension
from drf_spectacular.plumbing import ResolvedComponent
from drf_spectacular.utils import OpenApiParameter
from rest_framework import exceptions, pagination, parsers, renderers
from rest_framework.request import Request
from rest_framework.response import Response

from core.errors import Refusal
from core.replies import Problem, Reply
from core.validation import problems_by_field

MOST_VALUES = 50_000


class JsonParser(parsers.JSONParser):
    def parse(self, stream: IO[Any], *_: object, **__: object) -> Any:
        try:
            body = msgspec.json.decode(stream.read().decode("utf-8-sig"), type=dict[str, Any])
        except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
            raise exceptions.ParseError(f"The body is not a JSON object: {error}") from error
        _check_size(body)
        return body


def _check_size(body: Any) -> None:
    """Validating a value costs far more than reading it, and each may get an error of its own."""
    values = [body]
    for value in values:
        if isinstance(value, dict | list):
            values += value.values() if isinstance(value, dict) else value
        if len(values) > MOST_VALUES:
            raise exceptions.ParseError(f"The body holds over {MOST_VALUES:,} values.")


class JsonRenderer(renderers.JSONRenderer):
    def render(self, data: Any, _: object = None, context: Any = None) -> bytes:
        # The framework ties a response to its view in a cycle, which the collector may leave for
        # hours. A large list would stay in memory for so long, each time that it is asked for.
        if context and context.pop("response", None):
            del context["view"].response
        return b"" if data is None else msgspec.json.encode(data, enc_hook=str)


class Paging(pagination.CursorPagination):
    """Subclasses set `ordering`."""

    page_size = 100
    page_size_query_param = "page_size"
    max_page_size = 10_000
    offset_cutoff = 1_000_000  # Kubernetes times are whole seconds, so many rows can tie

    def rows(self, queryset: QuerySet[Any, Any], request: Request) -> list[Any]:
        try:
            return self.paginate_queryset(queryset, request) or []
        except ValidationError as error:
            raise Refusal("This is not a cursor from a `next` link.", field="cursor") from error

    @classmethod
    def parameters(cls) -> list[OpenApiParameter]:
        return [
            OpenApiParameter("page_size", int, description=f"At most {cls.max_page_size:,}."),
            OpenApiParameter("cursor", str, description="Set by the `next` link."),
        ]


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    """Gives every failure the shape of `Problem`."""
    if isinstance(error, Refusal):
        errors = {error.field: [str(error)]} if error.field else {}
        return Response(Problem(str(error), errors), status=error.status, headers=error.headers)
    if isinstance(error, pydantic.ValidationError):
        errors = problems_by_field(error)
        firsts = (f"{field}: {found[0]}".removeprefix(": ") for field, found in errors.items())
        return Response(Problem(" ".join(firsts), errors), status=400)
    from rest_framework.views import exception_handler  # which loads our renderer on import

    response = exception_handler(error, context)
    if response is not None:
        response.data = Problem(str(response.data["detail"]))
    return response


class ReplySchema(OpenApiSerializerExtension):
    target_class = Reply
    match_subclasses = True

    def get_name(self, auto_schema: Any, direction: str) -> str:
        return self.target.__name__

    def get_identity(self, auto_schema: Any, direction: str) -> str:
        return self.target.__name__  # as below, for a reply that is also a part of another

    def map_serializer(self, auto_schema: Any, direction: str) -> dict[str, Any]:
        _, schemas = msgspec.json.schema_components(
            [self.target], ref_template="#/components/schemas/{name}"
        )
        own = schemas.pop(self.target.__name__)
        for name, schema in schemas.items():
            component = ResolvedComponent(name, ResolvedComponent.SCHEMA, schema, name)
            auto_schema.registry.register_on_missing(component)
        return own
