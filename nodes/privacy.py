"""What someone may know of those who hold GPUs. All that names a holder comes through here."""

from collections import defaultdict
from functools import lru_cache

from msgspec.structs import replace

from cluster.models import Pod
from nodes.cards import Tenant
from nodes.figures import Figures
from nodes.fleet import Fleet
from nodes.inventory import Holder
from teams.access import Scope
from teams.models import Team

ANOTHER_TEAM = "another team"


def sees(scope: Scope, pod: Holder | Pod) -> bool:
    return scope.sees(pod.namespace)


def shown_holder(scope: Scope, holder: Holder) -> Holder:
    """Another team's holder keeps nothing but its slices; its `uid` is empty."""
    if sees(scope, holder):
        return holder
    problem = holder.problem and "What it holds cannot be read."
    return Holder(
        "", "", ANOTHER_TEAM, ANOTHER_TEAM, "", holder.slices, holder.units, problem=problem
    )


def shown_tenant(scope: Scope, tenant: Tenant) -> Tenant:
    if sees(scope, tenant.holder):
        return tenant
    return replace(tenant, holder=shown_holder(scope, tenant.holder), use=None)


def team_names() -> dict[str, str]:
    """By namespace."""
    return dict(Team.objects.values_list("namespace", "name"))


@lru_cache(maxsize=8)
def figures_by_namespace(fleet: Fleet, scope: Scope) -> dict[str, Figures]:
    """The largest first. Other teams come last under "", together and without readings."""
    own, others = defaultdict(list), 0.0
    for node in fleet.by_name.values():
        for holder, figures in node.holdings:
            if sees(scope, holder):
                own[holder.namespace].append(figures)
            else:
                others += figures.allocated
    sums = {namespace: Figures.sum(parts) for namespace, parts in own.items()}
    ranked = dict(sorted(sums.items(), key=lambda item: (-item[1].allocated, item[0])))
    return ranked | ({"": Figures(allocated=others)} if others else {})
