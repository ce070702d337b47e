"""KServe's InferenceService. Its versions are its own revisions, so it has none of ours."""

from collections import ChainMap
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal

import msgspec

from cluster.objects import Condition
from cluster.resources import JsonObject, Resource
from jobs.kinds import arena, values
from jobs.kinds.base import UNBOUNDED, Change, Manifest, PodSet, Site, compact, merged
from jobs.kinds.inference import MODEL, Percent
from jobs.kinds.options import Image
from jobs.kinds.pods import affinity_of
from jobs.kinds.serving import base, options
from jobs.kinds.serving.base import REPLICA_SETS, Knobs, ServingKind
from jobs.kinds.serving.knobs import At, Variable
from jobs.kinds.serving.options import NETWORK, SCALING, ServerSpec
from jobs.kinds.serving.pods import files_of, server_template
from jobs.kinds.serving.settings import CANARY, Protocol
from jobs.kinds.spec import PLACEMENT, option
from jobs.status import Report

INFERENCE_SERVICES = Resource(
    "serving.kserve.io", "v1beta1", "inferenceservices", "InferenceService"
)
AUTOSCALERS = Resource("autoscaling", "v2", "horizontalpodautoscalers", "HorizontalPodAutoscaler")
KNATIVE_PARTS = [
    Resource("serving.knative.dev", "v1", f"{kind.lower()}s", kind)
    for kind in ("Service", "Configuration", "Revision")
]

COMPONENTS = ("predictor", "transformer", "explainer")
OWN_METRICS = ("concurrency", "rps", "cpu", "memory")
STOP = "serving.kserve.io/stop"
STORAGE_SECRET = "serving.kserve.io/storageSecretName"
FRAMEWORKS = (
    *("model", "huggingface", "lightgbm", "onnx", "paddle", "pmml", "pytorch", "sklearn"),
    *("tensorflow", "triton", "xgboost", "art"),
)

Word = values.Word | None


class KServeSpec(ServerSpec):
    """It needs a model format and a storage URI, or else an image."""

    type: Literal["kserve"]
    image: Annotated[Image, option("Image", example="The runtime's", wide=True)] = ""
    command: options.OwnCommand = ""
    model_format: Annotated[Word, option("Model format", example="sklearn")] = None
    storage_uri: options.Storage = None
    min_replicas: options.MinReplicas = 1
    model_format_version: Annotated[Word, option("Format version", MODEL)] = None
    runtime: Annotated[values.ObjectName | None, option("Runtime", MODEL)] = None
    runtime_version: Annotated[Word, option("Runtime version", MODEL)] = None
    protocol_version: Annotated[Protocol | None, option("Protocol", MODEL)] = None

    max_replicas: options.MaxReplicas = None
    scale_metric: Annotated[
        Word, option("Scale by", SCALING, "concurrency, rps, cpu, memory, or a metric of its pods.")
    ] = None
    scale_target: Annotated[values.Count | None, option("Target per instance", SCALING)] = None
    container_concurrency: Annotated[
        values.Count | None, option("Most requests at once", SCALING)
    ] = None
    timeout: Annotated[values.Seconds | None, option("Request timeout", SCALING)] = None
    canary_traffic_percent: Annotated[
        Percent | None, option("Traffic to the newest revision", CANARY, "Per cent.")
    ] = None

    port: Annotated[values.Port | None, option("Port", NETWORK, example="8080")] = None
    expose_service: options.Public = False
    enable_prometheus: Annotated[bool, option("Have Prometheus scrape it", NETWORK)] = False
    metrics_port: Annotated[values.Port, option("Metrics port", NETWORK)] = 8080
    affinity_policy: Annotated[
        Literal["spread", "binpack"] | None,
        option("Affinity", PLACEMENT, "Spread its pods over nodes, or pack them onto few."),
    ] = None
    affinity_constraint: Annotated[
        Literal["preferred", "required"], option("Affinity is", PLACEMENT)
    ] = "preferred"


class _AsPod(ChainMap[str, Any]):
    """A component is a pod spec, but for its model's container. Writing changes the component."""

    def __setitem__(self, key: str, value: Any) -> None:
        self.maps[-1][key] = value


def _containers(component: JsonObject) -> list[JsonObject]:
    models = [component[name] for name in FRAMEWORKS if name in component]
    return models + component.get("containers", [])


def autoscaled(role: str, component: JsonObject, pod: Mapping[str, Any]) -> PodSet:
    """Given no maximum, Knative has none."""
    most = component.get("maxReplicas") or UNBOUNDED
    return PodSet(role, component.get("minReplicas") or 1, {"spec": pod}, most=most)


def knative_facts(status: JsonObject) -> JsonObject:
    conditions = msgspec.convert(status.get("conditions") or [], list[Condition])
    unmet = [each for each in conditions if each.status != "True"]
    return {
        "is_ready": any(each.type == "Ready" and each.status == "True" for each in conditions),
        "reason": next((each.message for each in unmet if each.message), ""),
        "url": str(status.get("url") or status.get("address", {}).get("url") or ""),
    }


def replicas_are_the_fewest(options: JsonObject) -> None:
    if "replicas" in options:
        options.setdefault("minReplicas", options.pop("replicas"))


def _arenas_spelling(options: JsonObject) -> None:
    name, _, version = options.get("modelFormat", "").partition(":")
    options |= compact({"modelFormat": name, "modelFormatVersion": version})
    for key, value in options.pop("securityContext", {}).items():
        options["isNonRoot" if key == "runAsNonRoot" else key] = value


class KServe(ServingKind[KServeSpec]):
    type = "kserve"
    title = "KServe"
    summary = "KServe fetches the model, picks a runtime for its format, and scales it."
    operator = "KServe"
    spec_type = KServeSpec
    resources = [INFERENCE_SERVICES]
    parts = [*KNATIVE_PARTS, REPLICA_SETS]
    roles = list(COMPONENTS)
    unlabelled_role = "predictor"
    role_labels = ["component"]
    request_path = "/v1/models/{name}"
    arena_listing = base.listing(INFERENCE_SERVICES, type)
    arena_line = base.serve(
        "kserve",
        {
            "replicas": arena.Flag("replicas"),
            "security-context": arena.Flag("securityContext", arena.pair),
            "canary-traffic-percent": arena.Flag(
                "canaryTrafficPercent", lambda text: None if text == "-1" else text
            ),
        },
        [replicas_are_the_fewest, _arenas_spelling],
    )

    def build(self, spec: KServeSpec, site: Site) -> list[Manifest]:
        self.check(spec.model_dump())
        site = self.marked(spec, site)
        has_own_metric = spec.scale_metric in (None, *OWN_METRICS)
        predictor = {
            **self._pod(spec, site),
            "minReplicas": spec.min_replicas,
            "maxReplicas": spec.max_replicas,
            "scaleMetric": (has_own_metric and spec.scale_metric) or None,
            "scaleTarget": (has_own_metric and spec.scale_target) or None,
            "containerConcurrency": spec.container_concurrency,
            "timeout": spec.timeout,
            "canaryTrafficPercent": spec.canary_traffic_percent,
        }
        main = site.object(INFERENCE_SERVICES, spec, {"predictor": compact(predictor)})
        if not spec.enable_prometheus:
            spec.forbid("metrics_port", why="Also have Prometheus scrape it.")
        scraping = {
            "serving.kserve.io/enable-prometheus-scraping": "true",
            "prometheus.kserve.io/port": str(spec.metrics_port),
        }
        annotations = {
            **(scraping if spec.enable_prometheus else {}),
            **({} if has_own_metric else {"serving.kserve.io/autoscalerClass": "external"}),
        }
        inside = {} if spec.expose_service else {"networking.kserve.io/visibility": "cluster-local"}
        marks = compact({"labels": inside, "annotations": annotations})
        main.body["metadata"] = merged(main.body["metadata"], marks)
        return [main, *files_of(spec, site), *([] if has_own_metric else [_autoscaler(spec, site)])]

    def _pod(self, spec: KServeSpec, site: Site) -> JsonObject:
        uri = None if spec.model_format else spec.storage_uri
        variables = spec.model_variables(STORAGE_URI=uri)
        template = server_template(spec, site, "kserve-container", variables, {})
        pod = template["spec"] | {"annotations": template["metadata"].get("annotations")}
        # Knative takes tolerations only where an admin has turned them on.
        pod["tolerations"] = pod.get("tolerations", [])[: len(spec.tolerations)]
        if spec.affinity_policy:
            pod["affinity"] = affinity_of(
                spec.affinity_policy, spec.affinity_constraint, site.labels
            )
        [container] = pod["containers"]
        if spec.port:
            container["ports"] = [{"containerPort": spec.port, "protocol": "TCP"}]
        if not spec.model_format:
            if not spec.image:
                spec.refuse("model_format", "Give the model's format, or an image that serves it.")
            fields = ("model_format_version", "runtime", "runtime_version", "protocol_version")
            spec.forbid(*fields, why="This goes with a model format.")
            return pod
        del pod["containers"]
        model = {
            "modelFormat": compact(
                {"name": spec.model_format, "version": spec.model_format_version}
            ),
            "storageUri": spec.storage_uri,
            "runtime": spec.runtime,
            "runtimeVersion": spec.runtime_version,
            "protocolVersion": spec.protocol_version,
        }
        return pod | {"model": container | compact(model)}

    def pod_sets(self, body: JsonObject) -> list[PodSet]:
        return [
            autoscaled(role, component, pod)
            for role in COMPONENTS
            if (component := body["spec"].get(role))
            for pod in [_AsPod({"containers": _containers(component)}, component)]
        ]

    def pod_metadata(self, body: JsonObject, site: Site) -> list[JsonObject]:
        return [body["metadata"]]  # KServe hands its labels down

    def implied(self, body: JsonObject) -> Iterable[JsonObject]:
        spec = body["spec"]
        components = [spec[role] for role in COMPONENTS if role in spec]
        if "canary" in spec or any("workerSpec" in each for each in components):
            yield {"unjudgeable": "KServe's canary and workerSpec fields"}
        for holder in (body["metadata"], *components):
            for name, value in holder.get("annotations", {}).items():
                if name == STORAGE_SECRET:
                    yield {"secretName": value}
                elif name.startswith("internal.serving.kserve.io/"):
                    yield {"unjudgeable": f"the annotation {name}"}
        for component in components:
            yield from base.unknown_storage([s["uri"] for s in component.get("storageUris", [])])
            for container in _containers(component):
                uris = [container.get("storageUri"), Variable(container, "STORAGE_URI").get()]
                yield from base.unknown_storage(uris)
                if "storage" in container:
                    yield {"secretName": "storage-config"}

    def progress(self, body: JsonObject) -> Report:
        predictor, status = body["spec"]["predictor"], body.get("status") or {}
        is_stopped = body["metadata"].get("annotations", {}).get(STOP) == "true"
        revisions = status.get("components", {}).get("predictor", {})
        newest = revisions.get("latestCreatedRevision")
        fewest = msgspec.convert(predictor.get("minReplicas", 1), int)
        return self.report_on(
            body,
            **knative_facts(status),
            desired=0 if is_stopped else fewest,
            may_idle=not (is_stopped or fewest),
            is_rolling_out=revisions.get("latestReadyRevision", newest) != newest,
            canary_percent=msgspec.convert(predictor.get("canaryTrafficPercent"), int | None),
        )

    def suspension(self, body: JsonObject, site: Site, *, suspended: bool) -> Change:
        return {"metadata": {"annotations": {STOP: "true" if suspended else None}}}

    def unsuspended(self, body: JsonObject) -> JsonObject:
        return merged(body, {"metadata": {"annotations": {STOP: None}}})

    def knobs(self, body: JsonObject) -> Knobs:
        predictor = body["spec"]["predictor"]
        container = _containers(predictor)[0]
        scaling = (
            *("minReplicas", "maxReplicas", "scaleMetric", "scaleTarget"),
            *("containerConcurrency", "timeout", "canaryTrafficPercent"),
        )
        found: Knobs = {
            **base.pod_knobs(predictor, container),
            **base.mark_knobs([body], [container]),
            **{name: At(predictor, name) for name in scaling},
            "port": _Port(container, "ports"),
        }
        if not predictor.keys() & set(FRAMEWORKS):
            return found | {"storageUri": Variable(container, "STORAGE_URI")}
        found |= {n: At(container, n) for n in ("storageUri", "runtimeVersion", "protocolVersion")}
        if "model" in predictor:
            found["runtime"] = At(container, "runtime")
            found["modelFormat"] = At(container, "modelFormat", "name")
            found["modelFormatVersion"] = At(container, "modelFormat", "version")
        return found


class _Port(At):
    def get(self) -> int | None:
        return (super().get() or [{}])[0].get("containerPort")

    def set(self, value: int | None) -> None:
        first, *rest = super().get() or [{"protocol": "TCP"}]
        super().set([{**first, "containerPort": value}, *rest] if value else rest)


def _autoscaler(spec: KServeSpec, site: Site) -> Manifest:
    for field in ("max_replicas", "scale_target", "min_replicas"):
        if not getattr(spec, field):
            spec.refuse(field, "Scaling by a metric of its own needs this to be 1 or more.")
    target = {"type": "AverageValue", "averageValue": str(spec.scale_target)}
    fields = {
        "scaleTargetRef": {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "name": f"{spec.name}-predictor",
        },
        "minReplicas": spec.min_replicas,
        "maxReplicas": spec.max_replicas,
        "metrics": [
            {"type": "Pods", "pods": {"metric": {"name": spec.scale_metric}, "target": target}}
        ],
    }
    return site.object(AUTOSCALERS, spec, fields, f"{spec.name}-hpa")
