"""Used against limit, live."""

from dataclasses import dataclass
from math import inf
from typing import Any, NamedTuple

from django.db.models import Q

from core.panels import Panel
from core.replies import Reply
from jobs.admission import limits
from jobs.admission.changes import TOPIC
from jobs.admission.ledger import Ledger
from jobs.admission.limits import Limit
from jobs.admission.line import Line, waiting_in
from jobs.admission.models import Reservation
from jobs.models import Job
from jobs.panels import job_rows
from nodes.metrics import store
from teams.access import Scope
from teams.models import Team, User

MOST_TEAMS = 4
MOST_WAITING = 50
MOST_HOLDERS = 20


class Gauge(Reply):
    title: str
    unit: str
    used: float
    limit: float | None


class Standing(NamedTuple):
    team: Team
    gauges: list[Gauge]
    waiting: int


def gauge(ledger: Ledger, limit: Limit, title: str = "") -> Gauge:
    most = None if limit.amount == inf else limit.amount
    return Gauge(title or limit.title, limit.unit, round(ledger.used(limit), 3), most)


def gauges_for(ledger: Ledger, user: User) -> list[Gauge]:
    """Every limit that binds this user here."""
    return [
        *(gauge(ledger, limit) for limit in ledger.team_limits),
        *(gauge(ledger, limit, "Your GPUs") for limit in ledger.personal(user)),
        *(gauge(ledger, limit) for limit in ledger.foreign_limits),
    ]


def standing(ledger: Ledger, user: User) -> list[Gauge]:
    """As `gauges_for`, but the team's GPUs and one's own show even if nothing limits them."""
    team = [] if ledger.quota.gpus is not None else [limits.no_limit()]
    own = [] if ledger.personal(user) else [limits.user_limit(user.pk, user.username, inf)]
    return [
        *(gauge(ledger, limit) for limit in team),
        *gauges_for(ledger, user),
        *(gauge(ledger, limit, "Your GPUs") for limit in own),
    ]


@dataclass(frozen=True)
class MyQuotas(Panel):
    template = "jobs/quota/mine.html"

    user_id: int
    namespaces: tuple[str, ...]

    @classmethod
    def of(cls, user: User) -> "MyQuotas":
        teams = user.memberships.order_by("team__name").values_list("team__namespace", flat=True)
        return cls(user.pk, tuple(teams))

    def topics(self) -> set[str]:
        return {f"{TOPIC}/{namespace}" for namespace in self.namespaces[:MOST_TEAMS]}

    def context(self) -> dict[str, Any]:
        user = User.objects.get(pk=self.user_id)
        teams = Team.objects.filter(namespace__in=self.namespaces[:MOST_TEAMS])
        return {
            "standings": [
                Standing(
                    team, standing(Ledger(name), user), Reservation.objects.waiting(name).count()
                )
                for team in teams
                for name in [team.namespace]
            ],
            "more": len(self.namespaces[MOST_TEAMS:]),
        }


@dataclass(frozen=True)
class QuotaInUse(Panel):
    template = "jobs/quota/in_use.html"

    namespace: str
    user_id: int
    scope: Scope

    def topics(self) -> set[str]:
        return {f"{TOPIC}/{self.namespace}", f"jobs/{self.namespace}", store.TOPIC}

    def context(self) -> dict[str, Any]:
        ledger, viewer = Ledger(self.namespace), User.objects.get(pk=self.user_id)
        line = Line(ledger).in_order(waiting_in(self.namespace))
        places = {applicant.job_id: place for place, applicant in enumerate(line)}
        seen = Job.objects.visible_to(self.scope).filter(pk__in=places).values_list("pk", flat=True)
        first = sorted(seen, key=places.__getitem__)[:MOST_WAITING]
        rows = job_rows(Job.objects.filter(pk__in=first))
        holding = Job.objects.visible_to(self.scope).filter(
            pk__in=ledger.holdings.keys() - {""}, requested_gpus__gt=0
        )
        return {
            "holders": job_rows(holding.order_by("-requested_gpus", "name")[:MOST_HOLDERS]),
            "most_holders": MOST_HOLDERS,
            "quota": ledger.quota,
            "gauges": standing(ledger, viewer),
            "has_foreign": bool(ledger.foreign_limits),
            "people": people(ledger, self.scope),
            "waiting": len(line),
            "rows": sorted(rows, key=lambda row: places[row.id]),
        }


def people(ledger: Ledger, scope: Scope) -> list[Gauge]:
    """Whoever holds GPUs or has a limit of their own, the largest holder first."""
    holders = {holding.owner_id for holding in ledger.holdings.values()} - {None}
    users = User.objects.filter(Q(pk__in=holders) | Q(username__in=ledger.quota.gpus_by_user))
    gauges = [
        gauge(ledger, limit)
        for user in users
        if scope.sees_job(ledger.namespace, user.pk)
        for limit in ledger.personal(user) or [limits.user_limit(user.pk, user.username, inf)]
    ]
    return sorted(gauges, key=lambda each: (-each.used, each.title))
