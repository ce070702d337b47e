"""The optional ability to change a running job's size. A scaler only answers questions."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import ClassVar, Generic, NamedTuple, TypeVar

import msgspec

from cluster.resources import JsonObject, Resource
from jobs.kinds.base import Change, Site
from jobs.kinds.options import Workers
from jobs.kinds.spec import Options

NOT_ELASTIC = "It was not submitted as an elastic job, with fewest and most workers."


class Resize(Options):
    """The number of workers to have from now on."""

    workers: Workers

    @property
    def runs_code(self) -> bool:
        """Whether it executes something inside the job's containers."""
        return False


R = TypeVar("R", bound=Resize)


class Size(NamedTuple):
    workers: int
    fewest: int
    most: int


class Scaling(NamedTuple):
    change: Change
    body: JsonObject  # the job's object as if it had been written at the new size


class Milestone(msgspec.Struct):
    state: str
    at: datetime | None = None
    message: str = ""


class Step(msgspec.Struct, rename="camel"):
    """What one ScalePlan, or the like, asks for and what became of it."""

    kind: str
    name: str
    entries: list[str]
    history: list[Milestone]
    is_pending: bool
    ignored: list[str] = []  # entries that the operator does not act on


class Scaler(ABC, Generic[R]):
    request_type: type[R]

    @abstractmethod
    def size(self, body: JsonObject, site: Site) -> Size:
        """Raises a `Clash` that says why, if this job cannot scale."""

    @abstractmethod
    def scale(self, body: JsonObject, request: R, pods: Mapping[str, str]) -> Scaling:
        """`pods` has the role of each active pod, by name."""

    def notes(self, body: JsonObject) -> dict[str, str]:
        """By field of the request, what the operator may not act on."""
        return {}


class OrderScaler(Scaler[R]):
    """For operators that scale when an object is created, and leave the job's spec alone."""

    orders: ClassVar[Sequence[Resource]]
    takes_differences: ClassVar[bool] = False  # so an order has to wait for the one before

    @abstractmethod
    def job_name(self, order: JsonObject) -> str: ...

    @abstractmethod
    def read(self, order: JsonObject) -> Step: ...

    def resized(self, body: JsonObject, orders: Sequence[JsonObject]) -> JsonObject:
        """The job's object as if these orders, the oldest first, were written into it."""
        return body


def milestone(state: str, at: object, message: object = "") -> Milestone:
    return Milestone(state, msgspec.convert(at, datetime | None), str(message or ""))
