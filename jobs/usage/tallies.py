"""Adds GPU-hours to the daily tallies of a person, their team and the site."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple
from uuid import UUID

from django.db.models import OuterRef, Q, QuerySet, Subquery

from jobs.usage.models import Account, IdleDay, Tally

MEASURES = ("allocated", "measured", "used", "idle")
SUMS = tuple(f"{measure}_so_far" for measure in MEASURES)
HOUR, DAY = timedelta(hours=1), timedelta(days=1)


class Hours(NamedTuple):
    allocated: float = 0
    measured: float = 0
    used: float = 0
    idle: float = 0

    def plus(self, other: "Hours", times: float = 1) -> "Hours":
        return Hours(*(mine + theirs * times for mine, theirs in zip(self, other, strict=True)))


class Payer(NamedTuple):
    level: int
    namespace: str
    user_id: int
    model: str

    @property
    def with_sums(self) -> tuple["Payer", ...]:
        team = Payer(Account.Level.TEAM, self.namespace, 0, self.model)
        return self, team, Payer(Account.Level.SITE, "", 0, self.model)


class Journal:
    """Gathers hours, then works out the tallies that change."""

    def __init__(self) -> None:
        rows = Account.objects.values_list("pk", *Payer._fields)
        self._payers = {pk: Payer(*fields) for pk, *fields in rows}
        self._accounts = {payer: pk for pk, payer in self._payers.items()}
        self._spans: defaultdict[tuple[int, datetime, datetime], Hours] = defaultdict(Hours)
        self._idle: defaultdict[tuple[UUID, date], float] = defaultdict(float)

    def account_of(self, namespace: str, user_id: int, username: str, model: str) -> int:
        person = Payer(Account.Level.PERSON, namespace, user_id, model)
        for payer in reversed(person.with_sums):
            if payer not in self._accounts:
                name = {"username": username if payer is person else ""}
                pk = Account.objects.get_or_create(defaults=name, **payer._asdict())[0].pk
                self._accounts[payer], self._payers[pk] = pk, payer
        return self._accounts[person]

    def add(self, account_id: int, start: datetime, end: datetime, per_hour: Hours) -> None:
        """An end before the start takes back what was counted too eagerly."""
        key = account_id, min(start, end), max(start, end)
        self._spans[key] = self._spans[key].plus(per_hour, 1 if start <= end else -1)

    def add_idle(self, job_id: UUID, start: datetime, end: datetime, cards: float) -> None:
        for day, hours in _by_day(start, end):
            self._idle[job_id, day] += cards * hours

    def idle_days(self) -> list[IdleDay]:
        days = IdleDay.objects.filter(day__in={day for _, day in self._idle})
        known = {(pk, day): hours for pk, day, hours in days.values_list("job_id", "day", "hours")}
        return [
            IdleDay(job_id=job_id, day=day, hours=hours + known.get((job_id, day), 0))
            for (job_id, day), hours in self._idle.items()
        ]

    def tallies(self) -> list[Tally]:
        added: defaultdict[int, dict[date, Hours]] = defaultdict(dict)
        for (account_id, start, end), per_hour in self._spans.items():
            for payer in self._payers[account_id].with_sums:
                for day, hours in _by_day(start, end):
                    days = added[self._accounts[payer]]
                    days[day] = days.get(day, Hours()).plus(per_hour, hours)
        by_first_day = defaultdict(list)
        for account_id, days in added.items():
            by_first_day[min(days)].append(account_id)
        return [
            tally
            for first_day, account_ids in by_first_day.items()
            for tally in _restated(account_ids, first_day, added)
        ]


def save(tallies: list[Tally]) -> None:
    Tally.objects.bulk_create(
        tallies,
        update_conflicts=True,
        unique_fields=["account", "day"],
        update_fields=[*MEASURES, *SUMS],
    )


def save_idle(days: list[IdleDay]) -> None:
    IdleDay.objects.bulk_create(
        days, update_conflicts=True, unique_fields=["job_id", "day"], update_fields=["hours"]
    )


def latest_before(accounts: QuerySet[Account], day: date) -> Q:
    """Selects each account's last tally before a day."""
    earlier = Tally.objects.filter(account=OuterRef("pk"), day__lt=day).order_by("-day")
    return Q(pk__in=accounts.annotate(last=Subquery(earlier.values("pk")[:1])).values("last"))


def _restated(
    account_ids: Collection[int], first_day: date, added: dict[int, dict[date, Hours]]
) -> Iterator[Tally]:
    before = Tally.objects.filter(
        latest_before(Account.objects.filter(pk__in=account_ids), first_day)
    )
    openings = {pk: Hours(*sums) for pk, *sums in before.values_list("account", *SUMS)}
    since = Tally.objects.filter(account__in=account_ids, day__gte=first_day)
    days = {pk: dict(added[pk]) for pk in account_ids}
    for pk, day, *stored in since.values_list("account", "day", *MEASURES):
        days[pk][day] = days[pk].get(day, Hours()).plus(Hours(*stored))
    for pk in account_ids:
        so_far = openings.get(pk, Hours())
        for day, hours in sorted(days[pk].items()):
            so_far = so_far.plus(hours)
            yield Tally(
                account_id=pk, day=day, **dict(zip(MEASURES + SUMS, hours + so_far, strict=True))
            )


def _by_day(start: datetime, end: datetime) -> Iterator[tuple[date, float]]:
    while start < end:
        day = start.astimezone(UTC).date()
        stop = min(end, datetime.combine(day + DAY, time(), UTC))
        yield day, (stop - start) / HOUR
        start = stop
