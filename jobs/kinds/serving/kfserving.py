"""KFServing, KServe's forerunner. It takes a container or a model, and nothing else of a pod."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass
from typing import Annotated, Literal

import msgspec
import pydantic

from cluster.resources import JsonObject, Resource
from core.errors import Refusal
from core.validation import problems_by_field
from jobs.kinds import arena, inference, values
from jobs.kinds import options as shared
from jobs.kinds.base import Manifest, PodSet, Site, compact, literal
from jobs.kinds.equipment import Equipment
from jobs.kinds.inference import Percent
from jobs.kinds.pods import environment
from jobs.kinds.serving import base, options
from jobs.kinds.serving.base import REPLICA_SETS, Knobs, ServingKind
from jobs.kinds.serving.knobs import At, Knob, Variable
from jobs.kinds.serving.kserve import (
    COMPONENTS,
    KNATIVE_PARTS,
    autoscaled,
    knative_facts,
    replicas_are_the_fewest,
)
from jobs.kinds.serving.options import NETWORK, ServiceSpec
from jobs.kinds.serving.settings import CANARY
from jobs.kinds.spec import PRIVILEGES, RESOURCES, option
from jobs.status import Report

INFERENCE_SERVICES = Resource(
    "serving.kubeflow.org", "v1alpha2", "inferenceservices", "InferenceService"
)
FRAMEWORKS = ("tensorflow", "pytorch", "sklearn", "xgboost", "onnx", "triton", "tensorrt", "alibi")
CONTAINER_FIELDS = ("image", "command", "envs", "secret_envs", "image_pull_policy", "port")


class KfServingSpec(ServiceSpec):
    """It needs an image, or else a model type and a storage URI."""

    type: Literal["kf-serving"]
    version: options.Version = "v1"
    model_type: Annotated[
        Literal["custom", "tensorflow", "pytorch", "sklearn", "xgboost", "onnx", "triton"],
        option("Model type"),
    ] = "custom"
    storage_uri: options.Storage = None
    image: Annotated[values.Image | None, option("Image", about="For a custom model.")] = None
    command: options.OwnCommand = ""
    gpu_count: options.Gpus = 0
    min_replicas: options.MinReplicas = 1
    max_replicas: options.MaxReplicas = None
    canary_model: Annotated[
        values.Word | None, option("Canary's storage URI or image", CANARY, wide=True)
    ] = None
    canary_percent: Annotated[Percent | None, option("Traffic to the canary", CANARY)] = None
    port: Annotated[values.Port | None, option("Port", NETWORK)] = None
    expose_service: options.Public = False
    envs: shared.Envs = {}
    secret_envs: shared.SecretEnvs = {}
    image_pull_policy: shared.PullPolicy = None
    cpu: shared.Cpu = None
    memory: shared.Memory = None
    gpu_memory: Annotated[values.Count, option("Shared GPU memory", RESOURCES, "In GiB.")] = 0
    gpu_core: inference.GpuCore = 0
    service_account_name: Annotated[
        values.ObjectName | None,
        option("Service account", PRIVILEGES, "It holds the credentials for the storage."),
    ] = None


def _server(component: JsonObject) -> JsonObject:
    """Its container, or the model that KFServing makes one for."""
    if "custom" in component:
        return component["custom"]["container"]
    return component[next(filter(component.__contains__, FRAMEWORKS), "custom")]


def _model_of(predictor: JsonObject) -> At:
    return At(_server(predictor), "image" if "custom" in predictor else "storageUri")


@dataclass
class _Canary(Knob):
    """A copy of the default predictor, with another model."""

    spec: JsonObject

    def get(self) -> str | None:
        return _model_of(self.spec["canary"]["predictor"]).get() if "canary" in self.spec else None

    def set(self, value: str | None) -> None:
        if not value:
            self.spec.pop("canary", None)
            return
        self.spec.setdefault("canary", deepcopy(self.spec["default"]))
        predictor = self.spec["canary"]["predictor"]
        shape = values.Image if "custom" in predictor else options.StorageUri
        try:
            _model_of(predictor).set(pydantic.TypeAdapter(shape).validate_python(value))
        except pydantic.ValidationError as error:
            [problems] = problems_by_field(error).values()
            raise Refusal(problems[0], field="canaryModel") from error


def _only_for_custom(options: JsonObject) -> None:
    if options.get("modelType", "custom") != "custom":
        del options["imagePullPolicy"]


class KfServing(ServingKind[KfServingSpec]):
    type = "kf-serving"
    title = "KFServing"
    summary = "The v1alpha2 InferenceService of older Kubeflow clusters."
    operator = "KFServing"
    spec_type = KfServingSpec
    resources = [INFERENCE_SERVICES]
    parts = [*KNATIVE_PARTS, REPLICA_SETS]
    roles = list(COMPONENTS)
    unlabelled_role = "predictor"
    role_labels = ["component"]
    request_path = "/v1/models/{name}"
    without_surge = "Free some quota first."
    arena_listing = base.listing(INFERENCE_SERVICES, type)
    arena_line = base.serve(
        "kfserving|kfs|kf",
        {"replicas": arena.Flag("replicas")},
        [replicas_are_the_fewest, _only_for_custom],
    )

    def build(self, spec: KfServingSpec, site: Site) -> list[Manifest]:
        self.check(spec.model_dump())
        predictor = {
            **self._predictor(spec),
            "minReplicas": spec.min_replicas,
            "maxReplicas": spec.max_replicas,
            "serviceAccountName": spec.service_account_name,
        }
        fields: JsonObject = {
            "default": {"predictor": compact(predictor)},
            "canaryTrafficPercent": spec.canary_percent,
        }
        _Canary(fields).set(spec.canary_model)
        inside = {} if spec.expose_service else {"serving.knative.dev/visibility": "cluster-local"}
        site = self.marked(spec, site).with_labels(inside)
        return [site.object(INFERENCE_SERVICES, spec, fields, self.object_name(spec))]

    def _predictor(self, spec: KfServingSpec) -> JsonObject:
        given = spec.model_dump()
        base.check_shares(given)
        limits = {name: str(given[field]) for field, name in base.AMOUNTS.items() if given[field]}
        resources = compact({"requests": limits, "limits": dict(limits)})
        if spec.model_type != "custom":
            spec.forbid(*CONTAINER_FIELDS, why="This is for a custom model.")
            if not spec.storage_uri:
                spec.refuse("storage_uri", "Say where the model is.")
            model = {"storageUri": spec.storage_uri, "resources": resources}
            return {spec.model_type: compact(model)}
        if not spec.image:
            spec.refuse("image", "A custom model needs an image.")
        variables = spec.model_variables(STORAGE_URI=spec.storage_uri)
        container = {
            "name": "kfserving-container",
            "image": spec.image,
            "imagePullPolicy": spec.image_pull_policy,
            "command": spec.command and ["sh", "-c", literal(spec.command)],
            "env": environment(spec.envs, spec.secret_envs, variables),
            "ports": spec.port and [{"containerPort": spec.port, "protocol": "TCP"}],
            "resources": resources,
        }
        return {"custom": {"container": compact(container)}}

    def check(self, settings: JsonObject) -> None:
        super().check(settings)
        if settings.get("canaryPercent") and not settings.get("canaryModel"):
            raise Refusal("There is no canary to send this traffic to.", field="canaryPercent")

    @staticmethod
    def _components(body: JsonObject) -> Iterable[tuple[str, JsonObject]]:
        for side, prefix in (("default", ""), ("canary", "canary-")):
            for role, component in body["spec"].get(side, {}).items():
                yield prefix + role, component

    def pod_sets(self, body: JsonObject) -> list[PodSet]:
        return [
            autoscaled(role, component, {"containers": [container]})
            for role, component in self._components(body)
            for server in [_server(component)]
            # A model has no place for what is added to containers.
            for container in [server if "custom" in component else dict(server)]
        ]

    def pod_metadata(self, body: JsonObject, site: Site) -> list[JsonObject]:
        return [body["metadata"]]

    def equip(self, body: JsonObject, equipment: Equipment) -> bool:
        return super().equip(body, equipment._replace(mounts=[], volumes=[]))  # it has no volumes

    def implied(self, body: JsonObject) -> Iterable[JsonObject]:
        for _, component in self._components(body):
            server = _server(component)
            uris = [server.get("storageUri"), Variable(server, "STORAGE_URI").get()]
            yield from base.unknown_storage(uris)
        for name in body["metadata"].get("annotations", {}):
            if name.startswith("internal.serving.kubeflow.org/"):
                yield {"unjudgeable": f"the annotation {name}"}

    def progress(self, body: JsonObject) -> Report:
        spec = body["spec"]
        fewest = msgspec.convert(spec["default"]["predictor"].get("minReplicas", 1), int)
        return self.report_on(
            body,
            **knative_facts(body.get("status") or {}),
            desired=fewest,
            may_idle=not fewest,
            canary_percent=msgspec.convert(spec.get("canaryTrafficPercent"), int | None),
        )

    def unsuspended(self, body: JsonObject) -> JsonObject:
        return body

    def knobs(self, body: JsonObject) -> Knobs:
        spec = body["spec"]
        predictor = spec["default"]["predictor"]
        server, is_custom = _server(predictor), "custom" in predictor
        own = base.container_knobs(server) if is_custom else base.amount_knobs(server)
        return {
            **own,
            **base.mark_knobs([body], [server] if is_custom else []),
            **{name: At(predictor, name) for name in ("minReplicas", "maxReplicas")},
            "storageUri": Variable(server, "STORAGE_URI") if is_custom else _model_of(predictor),
            "canaryModel": _Canary(spec),
            "canaryPercent": At(spec, "canaryTrafficPercent"),
        }
