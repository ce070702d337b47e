"""For frequent lookups, whose SQL takes far longer to build than to run."""

from collections.abc import Callable
from functools import cached_property
from inspect import signature
from typing import Any, Generic, TypeVar
from uuid import UUID

from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import Expression, QuerySet, TextField
from django.db.models.query import ModelIterable

T = TypeVar("T")


class _Argument(Expression):
    def __init__(self, position: int) -> None:
        super().__init__(TextField())
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return "%s", (self,)


class Prepared(Generic[T]):
    """Wraps a function from texts, integers and UUIDs to a queryset, whose SQL is then built once.

    The queryset gives whole rows of one model, or the tuples of `values_list`.
    """

    def __init__(self, build: Callable[..., QuerySet[Any, T]]) -> None:
        self._build = build

    def __call__(self, *arguments: str | int | UUID) -> list[T]:
        try:
            sql, params, read = self._statement
        except EmptyResultSet:  # Django writes no SQL for what can match nothing
            return []
        arguments = tuple(each.hex if isinstance(each, UUID) else each for each in arguments)
        given = [arguments[p.position] if isinstance(p, _Argument) else p for p in params]
        with connection.cursor() as cursor:
            cursor.execute(sql, given)
            return read(cursor.fetchall())

    @cached_property
    def _statement(self) -> tuple[str, tuple[Any, ...], Callable[[list[Any]], list[Any]]]:
        queryset = self._build(*map(_Argument, range(len(signature(self._build).parameters))))
        compiler: Any = queryset.query.get_compiler(queryset.db)
        sql, params = compiler.as_sql()
        converters = compiler.get_converters([column for column, *_ in compiler.select])
        model, alias = queryset.model, queryset.db
        names = [field.attname for field in model._meta.concrete_fields]

        def read(rows: list[Any]) -> list[Any]:
            converted = compiler.apply_converters(rows, converters)
            if queryset._iterable_class is ModelIterable:
                return [model.from_db(alias, names, row) for row in converted]
            return list(map(tuple, converted))

        return sql, params, read
