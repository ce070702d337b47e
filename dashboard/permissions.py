"""All that GPUDeck asks of Kubernetes, by purpose. The chart's roles and the doctor follow it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple

from django.conf import settings

from cluster.mirrors import registry
from cluster.resources import NAMESPACES, NODES, PODS, SERVICES, JsonObject, Resource
from jobs import kinds
from jobs.importing.spec import COMPANIONS
from jobs.kinds.scaling import OrderScaler
from jobs.kinds.serving import istio
from jobs.kinds.serving.kserve import AUTOSCALERS
from jobs.kinds.volcano import COMMANDS
from jobs.schedules.crons import CRONS
from teams.guard_rails.secrets import SECRETS
from teams.quotas.actions import WORKLOADS
from teams.quotas.objects import LIMIT_RANGES, RESOURCE_QUOTAS


class Purpose(StrEnum):
    READ = "read"
    READ_TOPOLOGY = "read-topology"
    FIND_PROMETHEUS = "find-prometheus"
    OPEN_TENSORBOARD = "open-tensorboard"
    RUN_JOBS = "run-jobs"
    MANAGE_CLUSTER = "manage-cluster"

    def namespaces(self) -> list[str]:
        """Where this installation needs it. The empty name is the whole cluster."""
        writable = settings.WRITABLE_NAMESPACES or [""]
        return {
            Purpose.READ: [""],
            Purpose.READ_TOPOLOGY: ["kube-system"],
            Purpose.FIND_PROMETHEUS: [] if settings.PROMETHEUS_URL else [""],
            Purpose.OPEN_TENSORBOARD: writable if settings.TENSORBOARD_DOMAIN else [],
            Purpose.RUN_JOBS: [] if settings.READ_ONLY else writable,
            Purpose.MANAGE_CLUSTER: [] if settings.READ_ONLY or any(writable) else [""],
        }[self]


class Permission(NamedTuple):
    purpose: Purpose
    resource: Resource
    subresource: str
    verb: str


def permissions() -> Iterator[Permission]:
    for mirror in registry.values():
        purpose = Purpose.READ_TOPOLOGY if mirror.namespace else Purpose.READ
        yield from _to(purpose, "get list watch", mirror.resources[:1])
    yield from _to(Purpose.READ, "get", [PODS], "log")
    yield from _to(Purpose.FIND_PROMETHEUS, "get", [SERVICES], "proxy")
    yield from _to(Purpose.OPEN_TENSORBOARD, "get create", [PODS], "portforward")

    jobs = [kind.resources[0] for kind in kinds.KINDS]
    scalers = [kind.scaler for kind in kinds.KINDS if isinstance(kind.scaler, OrderScaler)]
    orders = [order for scaler in scalers for order in scaler.orders]
    routes = [istio.VIRTUAL_SERVICES[0], istio.DESTINATION_RULES[0]]
    run = Purpose.RUN_JOBS
    yield from _to(run, "create patch delete", [*jobs, *routes, SERVICES])
    yield from _to(run, "get create delete", [*COMPANIONS, AUTOSCALERS, istio.GATEWAYS[0]])
    yield from _to(run, "create", [*orders, COMMANDS])
    yield from _to(run, "patch", WORKLOADS[:1])
    yield from _to(run, "patch delete", [CRONS])
    yield from _to(run, "create update delete", [RESOURCE_QUOTAS, LIMIT_RANGES])
    yield from _to(run, "create delete", [SECRETS])

    yield from _to(Purpose.MANAGE_CLUSTER, "create patch", [NAMESPACES])
    yield from _to(Purpose.MANAGE_CLUSTER, "patch", [NODES])
    yield from _to(Purpose.MANAGE_CLUSTER, "create", [PODS], "eviction")


def rules_for(purpose: Purpose) -> list[JsonObject]:
    """As RBAC writes them, with one rule for a group's resources that need the same verbs."""
    verbs, resources = defaultdict(set), defaultdict(list)
    for each in permissions():
        if each.purpose == purpose:
            name = f"{each.resource.plural}/{each.subresource}".rstrip("/")
            verbs[each.resource.group, name].add(each.verb)
    for (group, name), needed in sorted(verbs.items()):
        resources[group, tuple(sorted(needed))].append(name)
    return [
        {"apiGroups": [group], "resources": names, "verbs": list(needed)}
        for (group, needed), names in resources.items()
    ]


def _to(
    purpose: Purpose, verbs: str, resources: Iterable[Resource], subresource: str = ""
) -> list[Permission]:
    return [Permission(purpose, r, subresource, verb) for r in resources for verb in verbs.split()]
