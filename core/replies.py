"""The bases of what the API returns. Unlike `core.rest`, this loads no web framework."""

from typing import Generic, TypeVar

import msgspec

T = TypeVar("T")


class Reply(msgspec.Struct, rename="camel"):
    pass


class Page(Reply, Generic[T]):
    next: str | None
    results: list[T]


class Problem(Reply):
    detail: str
    errors: dict[str, list[str]] = {}
