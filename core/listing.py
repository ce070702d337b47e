from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, TypeVar

from django.core.paginator import Page, Paginator
from django.db.models import F, OrderBy
from pydantic import Field, field_validator

from core.queries import Query

T = TypeVar("T")


class Listing(Query):
    """The order and the page of a table. A minus before a column's name turns the order round."""

    rows_per_page: ClassVar[int] = 50
    # By column: a field or an expression for `ordering`, or a key function for `in_order`.
    sorts: ClassVar[Mapping[str, Any]] = {}

    sort: str = ""
    page: int = Field(1, ge=1, le=10**9)

    @field_validator("sort")
    @classmethod
    def _is_a_column(cls, sort: str) -> str:
        if sort and sort.removeprefix("-") not in cls.sorts:
            raise ValueError(f"Choose one of: {', '.join(cls.sorts)}.")
        return sort

    @property
    def column(self) -> Any:
        return self.sorts[self.sort.removeprefix("-")]

    @property
    def is_descending(self) -> bool:
        return self.sort.startswith("-")

    @property
    def ordering(self) -> list[Any]:
        column = F(self.column) if isinstance(self.column, str) else self.column
        return [OrderBy(column, self.is_descending, nulls_last=True), "pk"]

    def in_order(self, rows: Iterable[T]) -> list[T]:
        return sorted(rows, key=self.column, reverse=self.is_descending)

    def page_of(self, rows: Any) -> Page[Any]:
        return Paginator(rows, self.rows_per_page).get_page(self.page)
