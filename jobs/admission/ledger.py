"""Who holds what in one namespace, against all its limits."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property

from django.utils import timezone
from msgspec.structs import replace

from cluster.models import Pod
from jobs.admission import limits
from jobs.admission.demand import Sizer
from jobs.admission.limits import Limit, Pods
from jobs.admission.models import Demand, Reservation
from jobs.kinds import tensorboard
from jobs.launch import JOB_ID_LABEL
from jobs.models import Job
from jobs.status import Report, Status
from teams.models import User
from teams.quotas import objects
from teams.quotas.actions import quota_of

ABANDONED_AFTER = timedelta(seconds=90)  # longer than any process waits for the cluster
LOST_AFTER = timedelta(minutes=1)  # past a deleted pod's grace period


@dataclass
class Holding:
    """A job costs the larger of its reservation and its pods, and never their sum."""

    owner_id: int | None = None
    reserved: list[Pods] = field(default_factory=list)
    real: list[Pods] = field(default_factory=list)

    def add(self, pod: Pods) -> None:
        """A job's pods are mostly alike, and are then priced once."""
        if self.real and self.real[-1][1:] == pod[1:]:
            pod = pod._replace(number=self.real.pop().number + pod.number)
        self.real.append(pod)

    def cost(self, limit: Limit) -> float:
        if limit.user_id not in (None, self.owner_id):
            return 0
        real = limit.cost(self.real)
        return max(limit.cost(self.reserved), real) if self.reserved else real


class Ledger:
    def __init__(self, namespace: str) -> None:
        self.namespace = namespace
        self.quota = quota_of(namespace)
        self.sizer = Sizer(namespace, self.quota)
        ours, others = objects.mirrored(objects.RESOURCE_QUOTAS, namespace)
        self.team_limits = list(limits.team_limits(self.quota, ours))
        if ours and not self.quota.allowances:  # left by an earlier installation, or on its way out
            others = [ours, *others]
        self.foreign_limits = [limit for body in others for limit in limits.foreign_limits(body)]
        self._personal: dict[int, list[Limit]] = {}
        self._used: dict[Limit, float] = {}

    def limits_of(self, user: User | None) -> list[Limit]:
        return [*self.team_limits, *(self.personal(user) if user else []), *self.foreign_limits]

    def personal(self, user: User) -> list[Limit]:
        gpus = self.quota.gpus_of(user.username)
        found = [] if gpus is None else [limits.user_limit(user.pk, user.username, gpus)]
        return self._personal.setdefault(user.pk, found)

    def used(self, limit: Limit) -> float:
        """Kubernetes frees quota a moment after a pod ends, and refuses new pods until then."""
        if limit not in self._used:
            bound = self._by_owner[limit.user_id] if limit.user_id else self.holdings.values()
            ours = sum(holding.cost(limit) for holding in bound)
            self._used[limit] = max(ours, limit.charged)
        return self._used[limit]

    @cached_property
    def _by_owner(self) -> defaultdict[int | None, list[Holding]]:
        by_owner = defaultdict(list)
        for holding in self.holdings.values():
            by_owner[holding.owner_id].append(holding)
        return by_owner

    @cached_property
    def holdings(self) -> dict[str, Holding]:
        """By job id. Pods of no job are together under an empty one."""
        holdings: defaultdict[str, Holding] = defaultdict(Holding)
        granted = Reservation.objects.filter(namespace=self.namespace).exclude(granted_at=None)
        columns = granted.values_list("job_id", "demand", "granted_at", "job__report")
        settled = timezone.now() - ABANDONED_AFTER
        for job_id, demand, granted_at, report in columns:
            current = (
                _as_reported(demand, report) if granted_at and granted_at < settled else demand
            )
            holdings[str(job_id)].reserved = self.sizer.wanted(current)
        # After the reservations: a job that ends in between then counts rather than being missed.
        pods = Pod.objects.active().filter(namespace=self.namespace)
        lost = timezone.now() - LOST_AFTER
        for attached_to, node_name, facts in pods.values_list("job_id", "node_name", "facts"):
            if facts.killed_by and facts.killed_by < lost:
                continue  # a lost node never ends it, and Kubernetes stops charging for it too
            claimed = facts.labels.get(JOB_ID_LABEL, "")  # a pod may show before its job
            job_key = str(attached_to or (claimed if claimed in holdings else ""))
            holdings[job_key].add(self.sizer.real(facts, node_name))
        jobs = Job.objects.filter(pk__in=holdings.keys() - {""})
        for job_id, owner_id in jobs.values_list("pk", "owner_id"):
            holdings[str(job_id)].owner_id = owner_id
        return dict(holdings)


def _as_reported(demand: Demand, report: Report) -> Demand:
    """Follows what others did to the object, such as scaling it with kubectl."""
    if report.status == Status.SUSPENDED and not report.queue:  # Kueue lifts its own suspension
        return Demand([])
    if not report.groups:  # the object is malformed
        return demand
    counts = defaultdict(list)  # several groups may have one role
    for group in report.groups:
        counts[group.role].append(group.count)
    counts.setdefault(tensorboard.NAME, [1])  # it is beside the object; other extras were passing
    return Demand(
        [replace(w, count=counts[w.role].pop(0)) for w in demand.wishes if counts[w.role]]
    )
