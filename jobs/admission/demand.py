"""What a job's pods will ask for once Kubernetes has filled in a namespace's defaults."""

from functools import cached_property

import msgspec
from msgspec.structs import replace

from cluster.models import StoredObject
from cluster.pod_facts import PodFacts
from cluster.requests import ContainerSpec, PodSpec, Resources
from cluster.resources import JsonObject, Resource
from jobs import kinds
from jobs.admission.limits import Models, Pods
from jobs.admission.models import Demand, Wish
from jobs.importing.renaming import mappings_in
from jobs.kinds import tensorboard
from jobs.kinds.base import UNBOUNDED, Manifest
from nodes import fleet
from nodes.stacks import kai
from nodes.state import NodeState
from teams.quotas.objects import container_defaults
from teams.quotas.terms import Quota, words_of

PRIORITY_CLASSES = Resource("scheduling.k8s.io", "v1", "priorityclasses", "PriorityClass")
MODEL_LABEL_WORDS = ("product", "accelerator", "gpu-name")


def demand_of(manifest: Manifest) -> Demand:
    pod_sets = kinds.BY_RESOURCE[manifest.resource.name].pod_sets(manifest.body)
    pod_sets += tensorboard.pods_beside(manifest.body)
    return Demand(
        [
            Wish(
                role=each.role,
                count=int(each.replicas),
                pod=msgspec.convert(each.template.get("spec") or {}, PodSpec),
                most=int(each.most),
                fractions=_fractions(each.template, manifest.body),
            )
            for each in pod_sets
        ]
    )


def _fractions(template: JsonObject, body: JsonObject) -> int:
    """Where a template has no metadata, an operator may hand down any annotation of the object."""
    holders = [template["metadata"] or {}] if "metadata" in template else mappings_in(body)
    marks = (holder.get("annotations") for holder in holders)
    return max((kai.fractions_in(each) for each in marks if isinstance(each, dict)), default=0)


class Sizer:
    """Turns wishes and pods into what limits measure. It reads each fact once, if at all."""

    def __init__(self, namespace: str, quota: Quota) -> None:
        self.namespace = namespace
        self.quota = quota
        self._models: dict[frozenset[tuple[str, str]], Models] = {}

    def wanted(self, demand: Demand) -> list[Pods]:
        return [self.sized(wish) for wish in demand.wishes if wish.count > 0 or wish.most > 0]

    def real(self, facts: PodFacts, node_name: str) -> Pods:
        node = self._nodes.get(node_name)
        models = frozenset([words_of(node.model)]) if node else self._within(facts.node_selector)
        return Pods(
            number=1,
            requests=facts.requests,
            limits=facts.limits,
            priority_class=facts.priority,
            has_deadline=facts.has_deadline,
            models=models,
            fractions=kai.fractions_asked(facts.scheduler, facts.annotations),
        )

    def priority(self, demand: Demand) -> int:
        named = (wish.pod.priority_class_name or self._default_class for wish in demand.wishes)
        return max((self._classes.get(name, {}).get("value", 0) for name in named), default=0)

    def sized(self, wish: Wish) -> Pods:
        """At its largest, since an autoscaler asks nobody before it adds pods."""
        is_unbounded = wish.most >= UNBOUNDED
        pod = replace(
            wish.pod,
            containers=[*map(self._with_defaults, wish.pod.containers)],
            init_containers=[*map(self._with_defaults, wish.pod.init_containers)],
        )
        unstated = {
            f"{side}.{resource}": container.name
            for container in ([] if pod.resources else pod.init_containers + pod.containers)
            for side in ("requests", "limits")
            for resource in ("cpu", "memory")
            if resource not in getattr(container.resources, side)
        }
        return Pods(
            number=wish.count if is_unbounded else max(wish.count, wish.most),
            is_unbounded=is_unbounded,
            requests=pod.requests(),
            limits=pod.limits(),
            priority_class=pod.priority_class_name or self._default_class,
            has_deadline=pod.active_deadline_seconds is not None,
            models=self._within(pod.node_selector),
            fractions=wish.fractions,
            unstated=unstated,
        )

    def _with_defaults(self, container: ContainerSpec) -> ContainerSpec:
        own, defaults = container.resources, self._defaults
        requests = defaults.requests | own.limits | own.requests
        return replace(container, resources=Resources(requests, defaults.limits | own.limits))

    def _within(self, selector: dict[str, str]) -> Models:
        """The models that pods may land on, now or after any restart."""
        key = frozenset(selector.items())
        if selector and self.quota.gpus_by_model and key not in self._models:
            named = {k: v for k, v in key if any(word in k for word in MODEL_LABEL_WORDS)}
            # With no such node yet, the selector's own words are all there is to go by.
            models = self._models_with(selector) or (named and self._models_with(named))
            self._models[key] = frozenset(map(words_of, models or named.values())) or None
        return self._models.get(key)

    def _models_with(self, labels: dict[str, str]) -> set[str]:
        nodes = self._nodes.values()
        return {node.model for node in nodes if labels.items() <= node.facts.labels.items()}

    @cached_property
    def _nodes(self) -> dict[str, NodeState]:
        return fleet.current().by_name if self.quota.gpus_by_model else {}

    @cached_property
    def _defaults(self) -> Resources:
        return container_defaults(self.namespace, self.quota)

    @cached_property
    def _classes(self) -> dict[str, JsonObject]:
        stored = StoredObject.objects.filter(source=PRIORITY_CLASSES.name)
        return dict(stored.values_list("name", "body"))

    @cached_property
    def _default_class(self) -> str:
        return next((name for name, body in self._classes.items() if body.get("globalDefault")), "")
