"""What a job kind is: a spec, and pure functions from spec to manifests and object to report."""

import builtins
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, NamedTuple, TypeVar

import msgspec

from cluster.requests import PodSpec
from cluster.resources import JsonObject, Resource
from jobs.kinds.spec import JobSpec
from jobs.status import PodGroup, Report

QUEUE_LABEL = "kueue.x-k8s.io/queue-name"

S = TypeVar("S", bound=JobSpec)


@dataclass(frozen=True)
class Site:
    """What a kind may know, besides the spec, when it builds manifests."""

    labels: dict[str, str]  # for every object and pod; they single out this job
    served: Mapping[str, str]  # API version by resource name

    def serves(self, resource: Resource) -> bool:
        return self.served.get(resource.name) == resource.version

    def metadata(self, spec: JobSpec) -> JsonObject:
        return {"name": spec.name, "namespace": spec.namespace, "labels": dict(self.labels)}


class Manifest(NamedTuple):
    resource: Resource
    body: JsonObject


class PodSet(NamedTuple):
    role: str
    replicas: int
    template: JsonObject


class Member(NamedTuple):
    """A pod's place in its job. The smallest is the chief."""

    precedence: int
    number: int
    role: str

    def __str__(self) -> str:
        return f"{self.role}-{self.number}"


class Kind(ABC, Generic[S]):
    type: ClassVar[str]
    title: ClassVar[str]
    summary: ClassVar[str]
    spec_type: builtins.type[S]

    # The objects that this kind reads: one resource, at the versions it knows, the best first.
    resources: ClassVar[Sequence[Resource]]

    roles: ClassVar[Sequence[str]] = ("worker",)  # the chief's first
    role_label: ClassVar[str] = ""
    index_label: ClassVar[str]

    @abstractmethod
    def build(self, spec: S, site: Site) -> list[Manifest]:
        """The job's own object, which may be another kind's, then the objects that go with it."""

    @abstractmethod
    def pod_sets(self, body: JsonObject) -> list[PodSet]:
        """Every pod template in the object."""

    @abstractmethod
    def progress(self, body: JsonObject) -> Report:
        """The object's status and times."""

    def report(self, body: JsonObject) -> Report:
        groups, priorities = [], []
        for role, replicas, template in self.pod_sets(body):
            pod = msgspec.convert(template.get("spec") or {}, PodSpec)
            groups.append(
                PodGroup(role, msgspec.convert(replicas, int), pod.requests(), pod.node_selector)
            )
            priorities.append(pod.priority_class_name)
        priority = next(filter(None, priorities), "")
        queue = body.get("metadata", {}).get("labels", {}).get(QUEUE_LABEL, "")
        report = self.progress(body)
        return msgspec.structs.replace(report, groups=groups, priority=priority, queue=queue)

    def member(self, pod_labels: Mapping[str, str]) -> Member:
        role = pod_labels.get(self.role_label, self.roles[-1]).lower()
        index = pod_labels.get(self.index_label, "")
        precedence = self.roles.index(role) if role in self.roles else len(self.roles)
        return Member(precedence, int(index) if index.isdecimal() else 0, role)
