"""What a pod asks of its node, by the scheduler's rules."""

import math
from collections import Counter
from collections.abc import Callable
from functools import lru_cache

import msgspec
from kubernetes.utils.quantity import parse_quantity

from cluster.objects import Shape
from cluster.scheduling import Affinity, NodeRules, Toleration

Quantity = str | int | float
Requests = dict[str, float]  # by resource name: cores, bytes or devices


class Resources(Shape):
    requests: dict[str, Quantity] = {}
    limits: dict[str, Quantity] = {}

    def amounts(self) -> Requests:
        # A limit alone implies an equal request. Pods have it filled in; templates do not.
        return {name: amount(value) for name, value in (self.limits | self.requests).items()}

    def ceilings(self) -> Requests:
        return {name: amount(value) for name, value in self.limits.items() if "/" not in name}


class ContainerSpec(Shape):
    name: str = ""
    image: str = ""
    resources: Resources = msgspec.field(default_factory=Resources)
    restart_policy: str = ""


class PodSpec(Shape):
    containers: list[ContainerSpec] = []
    init_containers: list[ContainerSpec] = []
    resources: Resources | None = None
    overhead: dict[str, Quantity] = {}
    node_name: str = ""
    node_selector: dict[str, str] = {}
    scheduler_name: str = ""
    resource_claims: list[Shape] = []
    affinity: Affinity | None = None
    tolerations: list[Toleration] | None = None
    priority_class_name: str = ""
    active_deadline_seconds: int | None = None

    def requests(self) -> Requests:
        return self._total(Resources.amounts, self.resources.requests if self.resources else {})

    def limits(self) -> Requests:
        """Without devices, whose limits equal their requests."""
        return self._total(Resources.ceilings, self.resources.limits if self.resources else {})

    def rules(self) -> NodeRules:
        of_nodes = self.affinity.node_affinity if self.affinity else None
        terms = of_nodes.required.node_selector_terms if of_nodes and of_nodes.required else []
        return NodeRules(terms, self.tolerations or [])

    def _total(self, read: Callable[[Resources], Requests], own: dict[str, Quantity]) -> Requests:
        sidecars: Counter[str] = Counter()
        busiest_init: Counter[str] = Counter()
        for container in self.init_containers:
            if container.restart_policy == "Always":
                sidecars.update(read(container.resources))
            else:
                busiest_init |= sidecars + Counter(read(container.resources))
        running = sidecars
        for container in self.containers:
            running.update(read(container.resources))
        total: Requests = dict(running | busiest_init)
        total |= {name: amount(value) for name, value in own.items()}
        for name, value in self.overhead.items():
            total[name] = total.get(name, 0) + amount(value)
        return total


@lru_cache(maxsize=4096)
def amount(quantity: Quantity) -> float:
    value = float(parse_quantity(quantity))
    if not math.isfinite(value):
        raise ValueError(f"{quantity} is not a quantity")
    return value
