"""Usage over a period, as much of it as someone may see."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from itertools import repeat
from operator import sub
from typing import Annotated, Any, Literal, Self

from django.db.models import Case, F, FloatField, Q, QuerySet, Sum, Value, When
from django.utils import timezone
from pydantic import AfterValidator, Field, model_validator

from core.queries import Query
from core.replies import Reply
from jobs.usage.models import Account, Books, Tally
from jobs.usage.tallies import DAY, MEASURES, SUMS, latest_before
from teams.access import Scope

DEFAULT_DAYS = 30
MOST_DAYS = 3660
NEGLIGIBLE = 1e-6  # what is left of running sums that cancel out
COLUMNS = {"team": "account__namespace", "user": "account__username", "model": "account__model"}

Day = Annotated[date | None, Field(ge=date(2000, 1, 1), le=date(2999, 12, 31))]


class PeriodQuery(Query):
    start: Day = Field(None, description="The first day, in UTC. By default, 30 days in all.")
    end: Day = Field(None, description="The last day. By default, today.")
    namespace: Annotated[str, AfterValidator(str.lower)] = ""
    user: str = Field("", description="A user name.")

    @model_validator(mode="after")
    def _is_a_period(self) -> Self:
        if self.first > self.last:
            raise ValueError(f"The period starts on {self.first}, after its end on {self.last}.")
        if (self.last - self.first).days >= MOST_DAYS:
            raise ValueError("A period can be ten years long at most.")
        return self

    @property
    def last(self) -> date:
        return self.end or timezone.now().date()

    @property
    def first(self) -> date:
        return self.start or self.last - timedelta(DEFAULT_DAYS - 1)


class UsageQuery(PeriodQuery):
    by: Literal["team", "user", "model", "day"] = "team"
    model: str = Field("", description="A GPU model, as `by=model` names it.")

    def narrowed_to(self, key: str) -> Self:
        """The question that follows from one row of the answer."""
        changes = {
            "team": {"namespace": key, "by": "user"},
            "user": {"user": key, "by": "model"},
            "model": {"model": key, "by": "user"},
            "day": {"start": key, "end": key, "by": "user"},
        }
        return self.model_validate(self.model_dump() | changes[self.by])


def periods() -> dict[str, tuple[date, date]]:
    today = timezone.now().date()
    end_of_last_month = today.replace(day=1) - DAY
    return {
        "7 days": (today - 6 * DAY, today),
        "30 days": (today - (DEFAULT_DAYS - 1) * DAY, today),
        "This month": (today.replace(day=1), today),
        "Last month": (end_of_last_month.replace(day=1), end_of_last_month),
        "A year": (today - 364 * DAY, today),
    }


class Usage(Reply):
    """In GPU-hours. `used` and `idle` cover the `measured` ones, and `cost` the `priced` ones."""

    key: str
    allocated: float
    measured: float
    used: float | None
    idle: float | None
    priced: float
    cost: float | None

    @classmethod
    def of(cls, key: object, *figures: float) -> Self:
        allocated, measured, used, idle, priced, cost = figures
        if measured > allocated:  # a pod turned out to have ended before its last reading
            measured, used, idle = (each * allocated / measured for each in (measured, used, idle))
        is_measured, is_priced = measured > NEGLIGIBLE, priced > NEGLIGIBLE
        return cls(
            key=str(key),
            allocated=_tidy(allocated),
            measured=_tidy(measured),
            used=_tidy(used) if is_measured else None,
            idle=_tidy(idle) if is_measured else None,
            priced=_tidy(priced),
            cost=_tidy(cost) if is_priced else None,
        )

    @property
    def utilization(self) -> float | None:
        return None if self.used is None else 100 * self.used / self.measured

    @property
    def coverage(self) -> int:
        """In percent, rounded down so that 100 means all."""
        return int(100 * self.measured / self.allocated + NEGLIGIBLE)

    @property
    def is_partly_priced(self) -> bool:
        return self.allocated - self.priced > 10 * NEGLIGIBLE


def _tidy(number: float) -> float:
    return round(number * 1e6) / 1e6  # much faster than `round` with digits


@dataclass
class UsageReport:
    scope: Scope
    query: UsageQuery

    @cached_property
    def books(self) -> Books:
        return Books.get()

    @cached_property
    def total(self) -> Usage:
        rows = self._by_day if self.query.by == "day" else self._by_key
        return Usage.of("", *(sum(row[n] for row in rows) for n in range(1, 7)))

    @cached_property
    def days(self) -> list[Usage]:
        """Only those on which something was allocated."""
        return [Usage.of(*row) for row in self._by_day if row[1] > NEGLIGIBLE]

    @cached_property
    def ranked(self) -> list[tuple[Any, ...]]:
        """The arguments of `Usage.of` for each row: the latest day first, or else the largest."""
        if self.query.by == "day":
            return [row for row in reversed(self._by_day) if row[1] > NEGLIGIBLE]
        rows = (row for row in self._by_key if row[1] > NEGLIGIBLE)
        return sorted(rows, key=lambda row: (-_tidy(row[1]), row[0]))

    @cached_property
    def rows(self) -> list[Usage]:
        return [Usage.of(*row) for row in self.ranked]

    def details(self) -> Iterator[tuple[date, str, str, Usage]]:
        """Each day, namespace and user, with the usage of each model."""
        tallies = self._tallies(self._accounts("user")).filter(allocated__gt=NEGLIGIBLE)
        columns = ("day", *COLUMNS.values())
        rows = tallies.order_by(*columns).values_list(*columns, *MEASURES)
        for day, namespace, username, model, allocated, *readings in rows.iterator():
            price = self.books.prices.get(model)
            charge = (0, 0) if price is None else (allocated, allocated * price)
            yield day, namespace, username, Usage.of(model, allocated, *readings, *charge)

    @cached_property
    def _by_day(self) -> list[tuple[Any, ...]]:
        days = self._tallies(self._accounts("day"))
        return list(self._summed(days, "day", *MEASURES).order_by("day"))

    @cached_property
    def _by_key(self) -> list[tuple[Any, ...]]:
        opening = {key: sums for key, *sums in self._sums_before(self.query.first)}
        return [
            (key, *map(sub, sums, opening.get(key, repeat(0))))
            for key, *sums in self._sums_before(self.query.last + DAY)
        ]

    def _tallies(self, accounts: QuerySet[Account]) -> QuerySet[Tally]:
        period = (self.query.first, self.query.last)
        return Tally.objects.filter(account__in=accounts, day__range=period)

    def _sums_before(self, day: date) -> QuerySet[Any]:
        latest = Tally.objects.filter(latest_before(self._accounts(self.query.by), day))
        return self._summed(latest, COLUMNS[self.query.by], *SUMS)

    def _summed(self, tallies: QuerySet[Tally], key: str, *measures: str) -> QuerySet[Any]:
        allocated, prices = F(measures[0]), self.books.prices
        priced = When(account__model__in=[*prices], then=allocated)
        costs = (When(account__model=model, then=allocated * n) for model, n in prices.items())
        charges = (
            Case(*whens, default=Value(0.0), output_field=FloatField())
            for whens in ([priced], costs)
        )
        sums = {f"sum_{n}": Sum(each) for n, each in enumerate([*measures, *charges])}
        return tallies.values_list(key).annotate(**sums)

    def _accounts(self, by: str) -> QuerySet[Account]:
        """The fewest accounts that can answer."""
        query, scope = self.query, self.scope
        if by == "user" or query.user or scope.isolated:
            level = Account.Level.PERSON
        elif by == "team" or query.namespace or not scope.everything:
            level = Account.Level.TEAM
        else:
            level = Account.Level.SITE
        exact = {"namespace": query.namespace, "username__iexact": query.user, "model": query.model}
        chosen = Q(**{field: value for field, value in exact.items() if value})
        return Account.objects.filter(scope.job_filter("user_id"), chosen, level=level)
