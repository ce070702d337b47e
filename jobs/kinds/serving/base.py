"""What every kind of service shares."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from typing import Any, ClassVar, Generic, TypeVar

from cluster.resources import JsonObject, Resource
from core.errors import Clash, Refusal
from jobs.kinds import arena
from jobs.kinds.base import Change, Family, FormKind, Site, compact, patch_between
from jobs.kinds.inference import CORE_NEEDS_MEMORY, GPU_CORE
from jobs.kinds.pods import GPU, GPU_MEMORY
from jobs.kinds.serving import knobs
from jobs.kinds.serving.knobs import Amount, At, Knob, Together, WhereSet
from jobs.kinds.serving.options import STORAGE_SCHEMES, ServiceSpec
from jobs.status import Report, Serving, Status

REPLICA_SETS = Resource("apps", "v1", "replicasets", "ReplicaSet")

NAME, VERSION, TYPE = "servingName", "servingVersion", "servingType"
REPLICAS_BEFORE_ZERO = "gpudeck.io/replicas"  # an annotation
LONGEST_NAME = 63
AMOUNTS = {
    "gpuCount": GPU,
    "gpuMemory": GPU_MEMORY,
    "gpuCore": GPU_CORE,
    "cpu": "cpu",
    "memory": "memory",
}
VARIABLE_OF = {
    "modelName": "MODEL_NAME",
    "modelVersion": "MODEL_VERSION",
    "modelPath": "MODEL_PATH",
    "storageUri": "STORAGE_URI",
}

S = TypeVar("S", bound=ServiceSpec)
Knobs = dict[str, Knob]


class ServingKind(FormKind[S], Generic[S]):
    family = Family.SERVING
    roles = ["instance"]
    unlabelled_role = "instance"
    why_fixed = "Update the service to change its instances."
    resuming = "Requests to this version fail until then."

    chart: ClassVar[str] = ""  # Arena's, which ends the names of the objects
    front_labels: ClassVar[Mapping[str, str]] = {}  # of the pods that take requests
    takes_weights: ClassVar[bool] = False  # else its operator routes the traffic
    request_path: ClassVar[str] = "/"  # for a first request; `{model}` is filled in
    in_usual_command: ClassVar[tuple[str, ...]] = ()  # options that a command of one's own replaces
    without_surge: ClassVar[str] = "Scale it to zero first, or free some quota."

    @abstractmethod
    def knobs(self, body: JsonObject) -> Knobs:
        """By the names in `Settings`. Turning one changes `body`."""

    def surge(self, body: JsonObject, instances: int) -> int:
        """How many more instances there may be during a rollout."""
        return instances

    def replicas_at(self, body: JsonObject) -> At:
        raise Clash(f"{self.title} cannot be stopped. Set its fewest instances to 0 instead.")

    def is_named_by(self, labels: Mapping[str, str]) -> bool:
        return labels.get(TYPE) == self.type

    def object_name(self, spec: S) -> str:
        is_said = self.chart in spec.release
        name = spec.release if is_said else f"{spec.release}-{self.chart}"
        if (excess := len(name) - LONGEST_NAME) > 0:
            spec.refuse("name", f"With its version, this is {excess} characters too long.")
        return name

    def marked(self, spec: S, site: Site) -> Site:
        """With the labels by which Arena finds a service."""
        labels = {"app": self.chart or self.type, "release": spec.release, "serviceName": spec.name}
        labels |= {NAME: spec.name, VERSION: spec.labelled_version, TYPE: self.type}
        return site.with_labels(compact(labels))

    def identity(self, body: JsonObject) -> Mapping[str, str]:
        """Where Arena's labels are."""
        return body["metadata"].get("labels", {})

    def report_on(
        self, body: JsonObject, *, is_ready: bool = True, reason: str = "", **facts: Any
    ) -> Report:
        """A service never fails for good: an update or a rollback can still mend it."""
        labels = self.identity(body)
        name = labels.get(NAME) or body["metadata"]["name"]
        serving = Serving(name, labels.get(VERSION, ""), **facts)
        if not (serving.desired or serving.may_idle):
            return Report(Status.SUSPENDED, "Scaled to zero.", serving=serving)
        return Report(Status.RUNNING if is_ready else Status.PENDING, reason, serving=serving)

    def instances(self, body: JsonObject) -> int:
        """At zero, as many as it will come back with."""
        now = self.replicas_at(body).get()
        return 1 if now is None else now or int(_remembered(body).get() or 1)

    def replicas_knob(self, body: JsonObject) -> Knob:
        now = self.replicas_at(body)
        return _remembered(body) if now.get() == 0 else now

    def suspension(self, body: JsonObject, site: Site, *, suspended: bool) -> Change:
        try:
            after, count = deepcopy(body), self.instances(body)
        except (LookupError, TypeError, ValueError) as error:
            raise Clash("Its object is malformed.") from error
        self.replicas_at(after).set(0 if suspended else count)
        _remembered(after).set(count if suspended else None)
        return patch_between(body, after)

    def unsuspended(self, body: JsonObject) -> JsonObject:
        copy = deepcopy(body)
        self.replicas_at(copy).set(self.instances(body))
        return copy

    def settings(self, body: JsonObject) -> JsonObject:
        found = {name: knob.get() for name, knob in self.knobs(deepcopy(body)).items()}
        variables = found.get("envs", {})
        for name, variable in VARIABLE_OF.items():  # so that no value has two fields
            if variable in variables and variables[variable] == found.get(name):
                del variables[variable]
        return found

    def edited(self, body: JsonObject, changes: JsonObject) -> JsonObject:
        after = deepcopy(body)
        known = self.knobs(after)
        # First the command and the variables, since other settings are written into them.
        for name in sorted(changes, key=lambda name: name not in ("command", "envs")):
            if name not in known:
                raise Refusal(f"This service has no such setting as {name}.", field=name)
            try:
                known[name].set(changes[name])
            except ValueError as error:
                raise Refusal(f"{error}.", field=name) from error
        settings = self.settings(after)
        check_shares(settings)
        self.check(settings)
        return after

    def as_options(self, settings: JsonObject) -> JsonObject:
        """In the words of its spec."""
        known = {info.alias for info in self.spec_type.model_fields.values()}
        return {name: value for name, value in settings.items() if name in known}

    def check(self, settings: JsonObject) -> None:
        """Refuses settings that do not go together."""
        fewest, most = settings.get("minReplicas"), settings.get("maxReplicas")
        if most and most < (1 if fewest is None else fewest):
            raise Refusal(f"This is below the fewest, {fewest}.", field="maxReplicas")
        if settings.get("modelVersion") and not settings.get("modelName"):
            raise Refusal("Say which model that is a version of.", field="modelName")


def _remembered(body: JsonObject) -> At:
    path = ("metadata", "annotations", REPLICAS_BEFORE_ZERO)
    return At(body, *path, write=lambda count: count and str(count))


def check_shares(settings: JsonObject) -> None:
    for names in (
        ("gpuCount", "gpuMemory", "gpuCore"),
        ("workerGpuCount", "workerGpuMemory", "workerGpuCore"),
    ):
        cards, memory, core = (str(settings.get(name) or 0) != "0" for name in names)
        if cards and memory:
            raise Refusal("Ask for whole GPUs or for a share of one, not both.", field=names[1])
        if core and not memory:
            raise Refusal(CORE_NEEDS_MEMORY, field=names[2])


def share_of(instances: int, portion: int | str) -> int:
    is_percent = isinstance(portion, str) and portion.endswith("%")
    return math.ceil(instances * int(str(portion)[:-1]) / 100) if is_percent else int(portion)


def amount_knobs(container: JsonObject) -> Knobs:
    return {name: Amount(container, resource) for name, resource in AMOUNTS.items()}


def container_knobs(container: JsonObject) -> Knobs:
    return {
        "image": At(container, "image"),
        "command": knobs.Command(container),
        "envs": knobs.Variables(container),
        "secretEnvs": knobs.SecretVariables(container),
        **amount_knobs(container),
    }


def pod_knobs(pod: JsonObject, container: JsonObject) -> Knobs:
    return {
        **container_knobs(container),
        "nodeSelectors": knobs.Entries(pod, "nodeSelector"),
        "tolerations": knobs.Tolerations(pod),
        "dataset": knobs.Claims(pod, container),
    }


def mark_knobs(holders: Sequence[JsonObject], containers: Sequence[JsonObject]) -> Knobs:
    """`holders` have metadata: the object first, then its pod templates."""
    found: Knobs = {
        part: Together([knobs.Marks(each, "metadata", part) for each in holders])
        for part in ("labels", "annotations")
    }
    for label in ("modelName", "modelVersion"):
        labels = [At(each, "metadata", "labels", label) for each in holders]
        variables = (knobs.Variable(each, VARIABLE_OF[label]) for each in containers)
        # One that differs from the label is the user's own.
        following = [each for each in variables if each.get() in (None, labels[0].get())]
        found[label] = Together([*labels, *following])
    return found


def model_path_knob(containers: Sequence[JsonObject], *flags: Knob) -> Knob:
    return WhereSet([*flags, *(knobs.Variable(each, "MODEL_PATH") for each in containers)])


def unknown_storage(uris: Sequence[object]) -> Iterator[JsonObject]:
    for uri in filter(None, uris):
        scheme, found, _ = str(uri).partition("://")
        if not found or scheme not in STORAGE_SCHEMES:
            yield {"unjudgeable": f"the storage scheme “{scheme:.50}”"}


def listing(resource: Resource, type: str, chart: str = "") -> arena.Listing:
    return arena.Listing(resource, chart or type, "Serving", record=type)


def serve(
    names: str,
    flags: Mapping[str, str | arena.Flag] | None = None,
    steps: Sequence[arena.Step] = (),
    **defaults: object,
) -> arena.CommandLine:
    """A subcommand of `arena serve` that takes the common flags."""
    defaults = {"imagePullPolicy": "IfNotPresent", **defaults}
    return arena.CommandLine(f"serve {names}", flags or {}, defaults, steps)
