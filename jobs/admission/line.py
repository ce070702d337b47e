"""Decides who starts now and why the others wait. It writes nothing."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from enum import Enum, auto
from typing import NamedTuple
from uuid import UUID

from django.utils import timezone

from jobs.admission.ledger import Holding, Ledger
from jobs.admission.limits import Limit, Pods, Reach, figure
from jobs.admission.models import Demand, Reservation
from teams.models import User

NEW_JOB = UUID(int=0)
EXACT_PLACES = 100  # or each step of a long line would rewrite all its jobs
ROUNDING = 1e-6  # tenths of a core do not add up exactly


class Fate(Enum):
    STARTS = auto()
    WAITS = auto()
    CANNOT_START = auto()


class Outlook(NamedTuple):
    fate: Fate
    why: str = ""
    place: int = 0

    @property
    def reason(self) -> str:
        if self.place > EXACT_PLACES:
            return f"About number {round(self.place, -2):,} in line for quota."
        if self.fate == Fate.WAITS:
            return f"Number {self.place} in line. {self.why}"
        return f"It cannot start. {self.why}" if self.why else ""


class Applicant(NamedTuple):
    job_id: UUID
    owner: User | None
    demand: Demand
    since: datetime
    is_welcome: bool = True


def waiting_in(namespace: str) -> list[Applicant]:
    rows = Reservation.objects.waiting(namespace)
    columns = list(rows.values_list("job_id", "job__owner_id", "demand", "job__created_at"))
    owners = User.objects.in_bulk({owner_id for _, owner_id, _, _ in columns} - {None})
    barred = {
        user
        for user in owners.values()
        if not (user.is_active and user.access.may_submit_to(namespace))
    }
    return [
        Applicant(job_id, owner, demand, since, owner not in barred)
        for job_id, owner_id, demand, since in columns
        for owner in [owners.get(owner_id)]
    ]


def outlook_of(
    ledger: Ledger, owner: User | None, demand: Demand, job_id: UUID = NEW_JOB
) -> Outlook:
    """Whether a job may hold this demand now, instead of what it holds, given all who wait."""
    newcomer = Applicant(job_id, owner, demand, timezone.now())
    decisions = Line(ledger).walk([*waiting_in(ledger.namespace), newcomer])
    return next(outlook for applicant, outlook in decisions if applicant is newcomer)


class Line:
    """A waiting job claims its demand, so those behind it get only what it will not need."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self._taken: defaultdict[Limit, float] = defaultdict(float)
        self._claimed: defaultdict[Limit, float] = defaultdict(float)
        self._length = 0

    def in_order(self, applicants: list[Applicant]) -> list[Applicant]:
        priority = self.ledger.sizer.priority
        return sorted(applicants, key=lambda each: (-priority(each.demand), each.since))

    def walk(self, applicants: list[Applicant]) -> Iterator[tuple[Applicant, Outlook]]:
        for applicant in self.in_order(applicants):
            yield applicant, self._decide(applicant)

    def _decide(self, applicant: Applicant) -> Outlook:
        owner = applicant.owner
        if not applicant.is_welcome:
            return Outlook(Fate.CANNOT_START, f"{owner} may no longer submit jobs here.")
        if not (limits := self.ledger.limits_of(owner)):
            return Outlook(Fate.STARTS)
        wanted = self.ledger.sizer.wanted(applicant.demand)
        held = self.ledger.holdings.get(str(applicant.job_id), Holding())
        needs = {limit: limit.cost(wanted) - held.cost(limit) for limit in limits}
        needs = {limit: need for limit, need in needs.items() if need > ROUNDING}
        obstacles = [_unstated(limit, wanted) or _unbounded(limit, wanted) for limit in limits]
        obstacles += [_too_large(limit, wanted) for limit in needs]
        if why := next(filter(None, obstacles), ""):
            return Outlook(Fate.CANNOT_START, why)

        short = [
            limit
            for limit, need in needs.items()
            if need > self._free(limit) - self._claimed[limit] + ROUNDING
        ]
        if not short:
            for limit, need in needs.items():
                self._taken[limit] += need
            return Outlook(Fate.STARTS)
        # Held by a narrow limit, it could not use the wider ones, so others may.
        limit = min(short, key=lambda each: each.reach)
        for each, need in needs.items():
            if each.reach <= limit.reach:
                self._claimed[each] += need
        self._length += 1
        why = _shortfall(limit, needs[limit], self._free(limit)) + _advice(limit, wanted)
        return Outlook(Fate.WAITS, why, self._length)

    def _free(self, limit: Limit) -> float:
        return max(limit.amount - self.ledger.used(limit) - self._taken[limit], 0)


def _shortfall(limit: Limit, need: float, free: float) -> str:
    left = f"{limit.name} has {figure(free)} of {figure(limit.amount)} free"
    if need > free + ROUNDING:
        return f"It needs {limit.words(need)}, and {left}."
    return f"It needs {limit.words(need)}. Jobs ahead of it come first, and {left}."


def _too_large(limit: Limit, wanted: list[Pods]) -> str:
    if (cost := limit.cost(wanted)) <= limit.amount + ROUNDING:
        return ""
    most = f"{limit.name} is {figure(limit.amount)}"
    return f"It needs {limit.words(cost)}, but {most}.{_advice(limit, wanted)}"


def _advice(limit: Limit, wanted: list[Pods]) -> str:
    is_for_a_model = limit.reach == Reach.MODEL
    if is_for_a_model and any(pods.models is None and limit.price(pods) for pods in wanted):
        return " It counts there because no node selector ties it to another GPU model."
    return ""


def _unstated(limit: Limit, wanted: list[Pods]) -> str:
    for pods in filter(limit.applies_to, wanted):
        if limit.key in pods.unstated:
            side, resource = limit.key.split(".")
            return (
                f"Under {limit.name}, each container needs a {resource} {side.removesuffix('s')}, "
                f"and “{pods.unstated[limit.key]}” has none."
            )
    return ""


def _unbounded(limit: Limit, wanted: list[Pods]) -> str:
    if any(pods.is_unbounded and limit.price(pods) for pods in filter(limit.applies_to, wanted)):
        return f"It scales by itself, so under {limit.name} it has to state its most instances."
    return ""
