"""What the readers of all stacks share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec

from cluster.models import Pod
from cluster.resources import JsonObject
from nodes.facts import NodeFacts
from nodes.inventory import MOST_CARDS, Card, Count, Holder, Inventory, NodeType, Offer, Slice

MOST_UNITS_PER_POD = 512  # a pod that names its node may ask for any number
WORKLOAD_LABELS = (
    "training.kubeflow.org/job-name",
    "jobset.sigs.k8s.io/jobset-name",
    "batch.kubernetes.io/job-name",
)

T = TypeVar("T")


class Unreadable(ValueError):
    """Its text names the label, annotation or object at fault, and the cause."""


@dataclass(frozen=True)
class Site:
    """All that a reader may look at."""

    node: NodeFacts
    pods: Sequence[Pod] = ()  # those that hold their requests
    attachments: Sequence[JsonObject] = ()

    def attached(self, kind: str) -> list[JsonObject]:
        return [body for body in self.attachments if body["kind"] == kind]

    def capacity(self, resource: str) -> int:
        return int(self.node.capacity.get(resource, 0))

    def number(self, *labels: str) -> int:
        """The first of these labels as a whole number; 0 if the node has none of them."""
        for key in labels:
            if text := self.node.labels.get(key):
                if not text.isdecimal():
                    raise Unreadable(f"The label {key} is “{text}”, not a number.")
                return int(text)
        return 0

    def model(self, *labels: str) -> str:
        return self.node.label(*labels).replace("-", " ").replace("_", " ")

    def offer(self, resource: str, noun: str, worth: float, profile: str = "") -> Offer:
        allocatable = int(self.node.allocatable.get(resource, 0))
        allocated = sum(units(pod, resource) for pod in self.pods)
        return Offer(
            resource, noun, self.capacity(resource), allocatable, allocated, worth, profile
        )


@dataclass(frozen=True)
class Stack:
    """One way of advertising GPUs. `read` returns None for a node that does not use it."""

    read: Callable[[Site], Inventory | None]
    counted: tuple[str, ...] = ()  # patterns for resources of which each unit counts as a GPU
    measured: tuple[str, ...] = ()  # and for those of which any amount counts as one


def units(pod: Pod, resource: str) -> int:
    return int(pod.facts.requests.get(resource, 0))


def decode(text: str, shape: type[T] | Any, what: str) -> T:
    try:
        return msgspec.json.decode(text, type=shape)
    except (msgspec.DecodeError, RecursionError) as error:
        raise Unreadable(f"{what} cannot be read: {error}.") from error


def holder(pod: Pod, slices: list[Slice], **more: Any) -> Holder:
    workload = next(filter(None, map(pod.facts.labels.get, WORKLOAD_LABELS)), pod.name)
    return Holder(
        pod.uid, pod.namespace, pod.name, workload, pod.status, slices, pod.job_id, **more
    )


def unit_holder(pod: Pod, offers: Iterable[Offer], **more: Any) -> Holder:
    """All that a device plugin records is how many units a pod has."""
    slices = [
        Slice(offer.worth, profile=offer.profile)
        for offer in offers
        for _ in range(min(units(pod, offer.resource), MOST_UNITS_PER_POD))
    ]
    return holder(pod, slices, **more)


def from_units(
    site: Site,
    stack: str,
    model: str,
    cards: int,
    offers: list[Offer],
    *,
    memory: float | None = None,
    count: Count = Count.EXACT,
) -> Inventory:
    """The inventory of a node whose every unit is a fixed part of a card."""
    if cards > MOST_CARDS or count == Count.UNKNOWN:
        cards, count = 0, Count.UNKNOWN
    holders = [unit_holder(pod, offers) for pod in site.pods if _asks_for_any(pod, offers)]
    return Inventory(
        type=NodeType.SHARE if any(offer.worth < 1 for offer in offers) else NodeType.EXCLUSIVE,
        stack=stack,
        model=model,
        count=count,
        cards=[Card(index, memory=memory or None) for index in range(cards)],
        offers=offers,
        holders=holders,
        allocated=sum(each.gpus for each in holders),
        unhealthy=sum(max(o.capacity - o.allocatable, 0) * o.worth for o in offers),
        spare=sum(offer.spare * offer.worth for offer in offers),
    )


def _asks_for_any(pod: Pod, offers: list[Offer]) -> bool:
    return any(units(pod, offer.resource) for offer in offers)
