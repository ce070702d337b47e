"""What a job kind is: pure functions from object to report, and from spec to manifests."""

import builtins
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import reduce
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeVar

import msgspec

from cluster.requests import PodSpec
from cluster.resources import JsonObject, Resource
from core.errors import Clash
from jobs.kinds.arena import CommandLine, Listing
from jobs.kinds.equipment import Equipment
from jobs.kinds.spec import JobSpec
from jobs.status import PodGroup, Report

if TYPE_CHECKING:
    from jobs.kinds.scaling import Scaler

MODEL_SOURCE = "gpudeck.io/model-source"
QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
SUSPEND = "spec.suspend"
UNBOUNDED = 2**31 - 1  # pods; KubeRay writes this where no maximum is stated

S = TypeVar("S", bound=JobSpec)


def compact(fields: Mapping[str, object]) -> JsonObject:
    """Leaves out what is unset or empty. Zero and false stay."""
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}


def literal(text: str) -> str:
    """Kubernetes expands `$(NAME)` and halves `$$` in commands and variables. This undoes that."""
    return text.replace("$", "$$")


def merged(document: JsonObject, patch: JsonObject) -> JsonObject:
    """As a JSON merge patch: mappings merge, null removes, and all else replaces."""
    result = dict(document)
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, dict):
            before = result.get(key)
            result[key] = merged(before if isinstance(before, dict) else {}, value)
        else:
            result[key] = value
    return result


def patch_between(before: JsonObject, after: JsonObject) -> JsonObject:
    """The opposite of `merged`."""
    patch: JsonObject = dict.fromkeys(before.keys() - after.keys())
    for key, value in after.items():
        if value != (old := before.get(key)):
            are_mappings = isinstance(old, dict) and isinstance(value, dict)
            patch[key] = patch_between(before[key], value) if are_mappings else value
    return patch


def reference_to(body: JsonObject) -> JsonObject:
    """As an owner reference, it has an object removed along with this one."""
    identity = {key: body["metadata"][key] for key in ("name", "uid")}
    return {"apiVersion": body["apiVersion"], "kind": body["kind"], **identity}


@dataclass(frozen=True)
class Site:
    """What a kind may know, besides the spec, when it builds manifests."""

    labels: dict[str, str]  # they single out this job
    served: Mapping[str, str]  # API version by resource name
    lacking: Mapping[str, Collection[str]] = field(default_factory=dict)  # of `optional_fields`

    def serves(self, resource: Resource) -> bool:
        return self.served.get(resource.name) == resource.version

    def version_of(self, resources: Sequence[Resource]) -> Resource:
        """The one that is served, or else the best, which is what one would install."""
        return next(filter(self.serves, resources), resources[0])

    def lacks(self, resource: Resource, path: str) -> bool:
        return path in self.lacking.get(resource.name, ())

    def marks(self, spec: JobSpec) -> JsonObject:
        """The labels and annotations of each of the job's objects and pods."""
        labels = {**spec.labels, **compact(spec.model_labels()), **self.labels}
        annotations = {
            **spec.annotations,
            **compact({MODEL_SOURCE: spec.model_source}),
        }
        return compact({"labels": labels, "annotations": annotations})

    def metadata(self, spec: JobSpec, name: str = "") -> JsonObject:
        return {"name": name or spec.name, "namespace": spec.namespace, **self.marks(spec)}

    def object(
        self, resource: Resource, spec: JobSpec, fields: JsonObject, name: str = ""
    ) -> "Manifest":
        metadata = self.metadata(spec, name)
        return Manifest(resource, resource.manifest(metadata, spec=compact(fields)))

    def with_labels(self, labels: Mapping[str, str]) -> "Site":
        return replace(self, labels={**self.labels, **labels})


class Manifest(NamedTuple):
    resource: Resource
    body: JsonObject


# A merge patch for a job's object, or an order: an object to create beside it, yet to be named.
Change = JsonObject | Manifest


class PodSet(NamedTuple):
    role: str
    replicas: int
    template: JsonObject
    needs_token: bool = False  # its operator gives it a service account to call Kubernetes with
    most: int = 0  # that an autoscaler may make of them
    comes_later: bool = False  # its operator makes it only once the other pods run


class Member(NamedTuple):
    """A pod's place in its job. The smallest is the chief."""

    precedence: int
    number: int
    role: str

    def __str__(self) -> str:
        return f"{self.role}-{self.number}"


class Family(StrEnum):
    TRAINING = "Training"
    SERVING = "Serving"
    MODEL = "Model jobs"


class Kind(ABC):
    """A kind that can be shown and controlled."""

    type: ClassVar[str]
    title: ClassVar[str]
    operator: ClassVar[str]  # what to install
    family: ClassVar[Family] = Family.TRAINING

    # The objects that this kind reads: one resource, at the versions it knows, the best first.
    resources: ClassVar[Sequence[Resource]]
    optional_fields: ClassVar[Sequence[str]] = ()  # paths that some releases of the CRD lack
    parts: ClassVar[Sequence[Resource]] = ()  # objects, not jobs, between it and its pods

    roles: ClassVar[Sequence[str]] = ("worker",)  # the chief's first
    helping_roles: ClassVar[Sequence[str]] = ("launcher", "submitter")  # they write no curves
    unlabelled_role: ClassVar[str] = "worker"
    role_labels: ClassVar[Sequence[str]] = ()
    index_labels: ClassVar[Sequence[str]] = ()

    suspend_field: ClassVar[str] = ""  # the path of its switch
    versions_with_no_suspend: ClassVar[Sequence[str]] = ()  # though their schema takes any field
    resuming: ClassVar[str] = ""  # what else to know before suspending
    scaler: ClassVar["Scaler[Any] | None"] = None
    why_fixed: ClassVar[str] = "This kind of job keeps the size that it starts with."
    arena_listing: ClassVar[Listing | None] = None

    @abstractmethod
    def pod_sets(self, body: JsonObject) -> list[PodSet]:
        """Every pod template in the object, or what stands for one."""

    @abstractmethod
    def progress(self, body: JsonObject) -> Report:
        """The object's status and times."""

    def is_job(self, labels: Mapping[str, str]) -> bool:
        """Whether an object of its resource is a job at all."""
        return True

    def is_named_by(self, labels: Mapping[str, str]) -> bool:
        """Where kinds share a resource, Arena's labels tell them apart."""
        return labels.get("app") == self.type

    def implied(self, body: JsonObject) -> Iterable[JsonObject]:
        """What the object does to pods in words of its own, put in Kubernetes' for the policy."""
        return ()

    def pod_metadata(self, body: JsonObject, site: Site) -> list[JsonObject]:
        """Where labels and annotations go so that the object's pods get them."""
        return [each.template.setdefault("metadata", {}) for each in self.pod_sets(body)]

    def forget_generated(self, body: JsonObject) -> None:  # noqa: B027 - most have nothing
        """Removes from a copy of an object what ties it to the original."""

    def suspension(self, body: JsonObject, site: Site, *, suspended: bool) -> Change:
        """Raises a `Clash` that says why, if this job cannot be suspended and resumed."""
        resource = self.resources[0]
        is_too_old = body["apiVersion"].rpartition("/")[2] in self.versions_with_no_suspend
        if not self.suspend_field or is_too_old or site.lacks(resource, self.suspend_field):
            raise Clash(f"The installed release of {resource.kind} cannot be suspended.")
        return self._switch(suspended)

    def unsuspended(self, body: JsonObject) -> JsonObject:
        """For a copy, which should start whatever was done to the original."""
        return merged(body, self._switch(None)) if self.suspend_field else body

    def _switch(self, value: bool | None) -> JsonObject:
        *outer, last = self.suspend_field.split(".")
        patch: JsonObject = {last: value}
        return reduce(lambda inner, key: {key: inner}, reversed(outer), patch)

    def equip(self, body: JsonObject, equipment: Equipment) -> bool:
        """Adds it to each container that it is for, and says whether there was any."""
        pods = [pod_set.template.get("spec") or {} for pod_set in self.pod_sets(body)]
        wanting = [
            (container, pod)
            for pod in pods
            for container in [*pod.get("initContainers", []), *pod.get("containers", [])]
            if equipment.is_for(container.get("resources", {}))
        ]
        for container, pod in wanting:
            equipment.set_variables(container)
            equipment.mount(container, pod)
        return bool(wanting)

    def hide_cards(self, body: JsonObject) -> None:  # noqa: B027 - most have none
        """Puts the blindfold on pods that ask for no GPU and have no template in the object."""

    def report(self, body: JsonObject) -> Report:
        groups, priorities = [], []
        for role, replicas, template, *_ in self.pod_sets(body):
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
        role = next(
            filter(None, map(pod_labels.get, self.role_labels)), self.unlabelled_role
        ).lower()
        index = next(filter(None, map(pod_labels.get, self.index_labels)), "")
        precedence = self.roles.index(role) if role in self.roles else len(self.roles)
        return Member(precedence, int(index) if index.isdecimal() else 0, role)


class FormKind(Kind, Generic[S]):
    """A kind that can also be submitted from a spec."""

    summary: ClassVar[str]
    spec_type: builtins.type[S]
    arena_line: ClassVar[CommandLine | None] = None

    @abstractmethod
    def build(self, spec: S, site: Site) -> list[Manifest]:
        """The job's own object, which may be another kind's, then the objects that go with it.

        It refuses, at its field, any option that this site cannot honour.
        """

    def notes(self, site: Site) -> dict[str, str]:
        """By field, what the operator accepts but may not act on."""
        return {}
