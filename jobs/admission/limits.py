"""Every kind of limit in one shape: an amount, and what some pods cost against it. Pure."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum, auto
from functools import partial
from math import inf
from typing import NamedTuple

from cluster.requests import Requests, amount
from cluster.resources import JsonObject
from nodes.resources import gpu_units
from nodes.stacks import nvidia
from teams.quotas.terms import GIB, GPU_RESOURCES, Quota, words_of

Models = frozenset[frozenset[str]] | None  # each as its words; None for any model at all

COMPUTE_UNITS = {
    "cpu": ("cores", 1),
    "memory": ("GiB of memory", 1 / GIB),
    "storage": ("GiB of storage", 1 / GIB),
    "ephemeral-storage": ("GiB of storage", 1 / GIB),
}


class Pods(NamedTuple):
    """Equal pods, wanted or real."""

    number: int
    requests: Requests
    limits: Requests
    priority_class: str
    has_deadline: bool
    models: Models
    fractions: int = 0  # of cards, asked for by annotation
    is_unbounded: bool = False  # an autoscaler may add any number more
    unstated: Mapping[str, str] = {}  # a container that names no amount, by quota key


class Reach(IntEnum):
    """Whose jobs a limit binds, the narrowest first."""

    PERSON = auto()
    MODEL = auto()
    TEAM = auto()


@dataclass(frozen=True, eq=False)
class Limit:
    title: str
    name: str  # in a sentence
    unit: str
    amount: float
    price: Callable[[Pods], float]  # of one pod
    key: str = ""  # in someone's ResourceQuota
    applies_to: Callable[[Pods], bool] = lambda pods: True
    charged: float = 0  # by Kubernetes, which goes by its own count
    user_id: int | None = None
    reach: Reach = Reach.TEAM

    def cost(self, groups: Iterable[Pods]) -> float:
        return sum(pods.number * self.price(pods) for pods in groups if self.applies_to(pods))

    def words(self, number: float) -> str:
        text = f"{figure(number)} {self.unit}"
        return text.removesuffix("s") if number == 1 and "/" not in self.unit else text


def figure(number: float) -> str:
    return f"{number:,.2f}".rstrip("0").rstrip(".")


def team_limits(quota: Quota, ours: JsonObject) -> Iterator[Limit]:
    used = {key.removeprefix("requests."): n for key, n in _used(ours).items()}
    apart = {name for each in quota.allowances for name in each.worths} - set(GPU_RESOURCES)
    for title, unit, allowed, worths in quota.allowances:
        price = partial(_other_gpus, apart) if nvidia.GPU in worths else partial(_requested, worths)
        yield Limit(title, "the team's quota", unit, allowed, price, charged=_weigh(worths, used))
    for model, gpus in quota.gpus_by_model.items():
        may_land = partial(_may_land_on, words_of(model))
        name = f"the team's limit for {model}"
        yield Limit(model, name, "GPUs", gpus, gpus_of, applies_to=may_land, reach=Reach.MODEL)


def no_limit() -> Limit:
    return Limit("GPUs", "", "GPUs", inf, gpus_of)


def user_limit(user_id: int, username: str, gpus: float) -> Limit:
    name = f"{username}'s personal limit"
    return Limit(username, name, "GPUs", gpus, gpus_of, user_id=user_id, reach=Reach.PERSON)


def foreign_limits(body: JsonObject) -> Iterator[Limit]:
    """Keys that are not about pods cost nothing here: Kubernetes checks those on creation."""
    name, spec, used = body["metadata"]["name"], body.get("spec", {}), _used(body)
    scopes = [{"scopeName": scope, "operator": "Exists"} for scope in spec.get("scopes", [])]
    scopes += spec.get("scopeSelector", {}).get("matchExpressions", [])
    for key, quantity in spec.get("hard", {}).items():
        unit, worth, price = _meaning(key)
        yield Limit(
            title=f"{key} in {name}",
            name=f"the ResourceQuota {name}",
            unit=unit,
            amount=amount(quantity) * worth,
            price=price,
            key=f"requests.{key}" if key in COMPUTE_UNITS else key,
            applies_to=lambda pods: all(_is_in(scope, pods) for scope in scopes),
            charged=used.get(key, 0) * worth,
        )


def gpus_of(pods: Pods) -> float:
    return gpu_units(pods.requests) + pods.fractions


def _meaning(key: str) -> tuple[str, float, Callable[[Pods], float]]:
    if key in ("pods", "count/pods"):
        return "pods", 1, lambda pods: 1
    resource = key.removeprefix("requests.").removeprefix("limits.")
    unit, worth = COMPUTE_UNITS.get(resource, (f"of {resource}", 1))
    # For a device, Kubernetes stores any key but enforces only the one with "requests.".
    if "/" in resource and not key.startswith("requests."):
        return unit, worth, lambda pods: 0
    if key.startswith("limits."):
        return unit, worth, lambda pods: pods.limits.get(resource, 0) * worth
    return unit, worth, partial(_requested, {resource: worth})


def _is_in(scope: JsonObject, pods: Pods) -> bool:
    is_best_effort = not any(pods.requests.get(name) for name in ("cpu", "memory"))
    is_listed = pods.priority_class in scope.get("values", [])
    by_priority = {
        "In": is_listed,
        "NotIn": not is_listed,
        "Exists": bool(pods.priority_class),
        "DoesNotExist": not pods.priority_class,
    }
    return {
        "Terminating": pods.has_deadline,
        "NotTerminating": not pods.has_deadline,
        "BestEffort": is_best_effort,
        "NotBestEffort": not is_best_effort,
        "PriorityClass": by_priority.get(scope["operator"], False),
    }.get(scope["scopeName"], False)


def _may_land_on(words: frozenset[str], pods: Pods) -> bool:
    return pods.models is None or any(words <= model for model in pods.models)


def _requested(worths: Mapping[str, float], pods: Pods) -> float:
    return _weigh(worths, pods.requests)


def _other_gpus(apart: set[str], pods: Pods) -> float:
    """Any part of a card counts as a GPU, unless it has a limit of its own."""
    requests = {name: need for name, need in pods.requests.items() if name not in apart}
    return gpu_units(requests) + pods.fractions


def _weigh(worths: Mapping[str, float], amounts: Requests) -> float:
    return sum(amounts.get(resource, 0) * worth for resource, worth in worths.items())


def _used(body: JsonObject) -> Requests:
    return {key: amount(n) for key, n in body.get("status", {}).get("used", {}).items()}
