"""Turns a search into a query."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from django.db.models import F, Q, QuerySet, TextField, Value, lookups
from django.db.models.functions import Coalesce
from pydantic import Field

from core.errors import Refusal
from models_registry.inputs import Input, Line
from models_registry.mlflow import filters
from models_registry.mlflow.filters import Attribute, Comparison
from models_registry.sql import ILike, Like, TagValue

T = TypeVar("T")

IS_PROMPT = "mlflow.prompt.is_prompt"

LOOKUPS: dict[str, Any] = {
    "=": lookups.Exact,
    "<": lookups.LessThan,
    "<=": lookups.LessThanOrEqual,
    ">": lookups.GreaterThan,
    ">=": lookups.GreaterThanOrEqual,
    "IN": lookups.In,
    "LIKE": Like,
    "ILIKE": ILike,
}
OPPOSITES = {"!=": "=", "NOT IN": "IN"}


class Search(Input):
    filter: Line = ""
    order_by: Annotated[list[Line], Field(max_length=10)] = []
    max_results: Annotated[int, Field(ge=1)] | None = None
    page_token: Annotated[str, Field(pattern=r"^[0-9]{0,15}$")] = ""


@dataclass(frozen=True)
class Searchable:
    attributes: Mapping[str, Attribute]
    order_fields: Mapping[str, str]
    default_order: tuple[str, ...]
    tie_breakers: tuple[str, ...]
    page_size: int
    largest_page: int

    def page(self, rows: QuerySet[Any, T], search: Search) -> tuple[list[T], str]:
        """The rows that were asked for, and the token of the next page if there is one."""
        size, start = search.max_results or self.page_size, int(search.page_token or 0)
        if size > self.largest_page:
            raise Refusal(f"max_results may be {self.largest_page:,} at most.")
        comparisons = filters.parse(search.filter, self.attributes)
        if not any(each.is_tag and each.key == IS_PROMPT for each in comparisons):
            comparisons.append(Comparison(True, IS_PROMPT, "!=", "true"))
        order = list(filters.ordering(search.order_by, self.order_fields)) or self.default_order
        matching = rows.filter(*map(self._condition, comparisons))
        found = list(matching.order_by(*order, *self.tie_breakers)[start : start + size + 1])
        return found[:size], str(start + size) if len(found) > size else ""

    def _condition(self, comparison: Comparison) -> Q:
        is_tag, key, operator, value = comparison
        subject: Any = TagValue(key) if is_tag else F(self.attributes[key].field)
        if is_tag and key == IS_PROMPT:  # the one tag whose absence matches
            subject = Coalesce(subject, Value("false"), output_field=TextField())
        condition = Q(LOOKUPS[OPPOSITES.get(operator, operator)](subject, value))
        return ~condition if operator in OPPOSITES else condition


MODELS = Searchable(
    attributes={"name": Attribute("name", (str, tuple))},
    order_fields={
        "name": "name",
        "last_updated_timestamp": "updated_at",
        "timestamp": "updated_at",
    },
    default_order=(),
    tie_breakers=("name", "namespace"),
    page_size=100,
    largest_page=1000,
)
VERSIONS = Searchable(
    attributes={
        "name": Attribute("model__name", (str, tuple)),
        "run_id": Attribute("run_id", (str, tuple)),
        "source_path": Attribute("source", (str,)),
        "version_number": Attribute("number", (int,)),
    },
    order_fields={
        "name": "model__name",
        "version_number": "number",
        "creation_timestamp": "created_at",
        "last_updated_timestamp": "updated_at",
    },
    default_order=("-updated_at",),
    tie_breakers=("model__name", "-number", "pk"),
    page_size=10_000,
    largest_page=200_000,
)
