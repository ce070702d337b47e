"""What someone may know of those who hold GPUs. All that names a holder comes through here."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Self
from uuid import UUID

from msgspec.structs import replace

from cluster.models import Pod
from nodes.cards import Tenant
from nodes.figures import Figures
from nodes.fleet import Fleet
from nodes.inventory import Holder
from teams.access import Scope
from teams.models import Team, User

ANOTHER_TEAM = "another team"


@dataclass(frozen=True)
class Sight:
    """A scope, applied to pods."""

    scope: Scope
    own_jobs: frozenset[UUID] = frozenset()  # where the scope hides teammates' jobs

    @classmethod
    def of(cls, scope: Scope) -> Self:
        if scope.owner_id is None:
            return cls(scope)
        viewer = User.objects.filter(pk=scope.owner_id, jobs__namespace__in=scope.isolated)
        return cls(scope, frozenset(viewer.values_list("jobs", flat=True)))

    def sees(self, pod: Holder | Pod) -> bool:
        is_own = self.own_jobs and pod.job_id in self.own_jobs
        return self.scope.sees_job(pod.namespace, self.scope.owner_id if is_own else None)

    def holder(self, holder: Holder) -> Holder:
        """One that is not seen keeps nothing but its slices; its `uid` is empty."""
        if self.sees(holder):
            return holder
        problem = holder.problem and "What it holds cannot be read."
        return Holder("", "", ANOTHER_TEAM, ANOTHER_TEAM, "", holder.slices, problem=problem)

    def tenant(self, tenant: Tenant) -> Tenant:
        if self.sees(tenant.holder):
            return tenant
        return replace(tenant, holder=self.holder(tenant.holder), use=None)


def team_names() -> dict[str, str]:
    """By namespace."""
    return dict(Team.objects.values_list("namespace", "name"))


def figures_by_namespace(fleet: Fleet, sight: Sight) -> dict[str, Figures]:
    """The largest first. Other teams come last under "", together and without readings."""
    own, others = defaultdict(list), 0.0
    for node in fleet.by_name.values():
        for holder, figures in node.holdings:
            if sight.sees(holder):
                own[holder.namespace].append(figures)
            else:
                others += figures.allocated
    sums = {namespace: Figures.sum(parts) for namespace, parts in own.items()}
    ranked = dict(sorted(sums.items(), key=lambda item: (-item[1].allocated, item[0])))
    return ranked | ({"": Figures(allocated=others)} if others else {})
