"""Services that are a Deployment behind a Service, and the one that runs any command."""

from collections.abc import Mapping
from typing import Annotated, Generic, Literal, TypeVar

import msgspec

from cluster.objects import Condition, Shape
from cluster.resources import SERVICES, JsonObject
from core.errors import Refusal
from jobs.kinds import inference, values
from jobs.kinds.base import Manifest, PodSet, Site, compact
from jobs.kinds.pods import Variables
from jobs.kinds.serving import base, istio, options, probes
from jobs.kinds.serving.base import REPLICA_SETS, Knobs, ServingKind
from jobs.kinds.serving.knobs import At
from jobs.kinds.serving.options import NETWORK, ServerSpec, portion_of
from jobs.kinds.serving.pods import WHERE_IT_RUNS, files_of, server_template
from jobs.kinds.serving.probes import Probe
from jobs.kinds.spec import option
from jobs.kinds.tensorboard import DEPLOYMENTS
from jobs.status import Report

# Arena takes a port for an endpoint by its name.
HTTP, GRPC, METRICS = "http-serving", "grpc-serving", "http-metrics"


class ReplicatedSpec(ServerSpec):
    version: options.Version = "v1"
    replicas: options.Replicas = 1
    max_surge: options.MaxSurge = None
    max_unavailable: options.MaxUnavailable = None
    expose_service: Annotated[
        bool, option("Publish through Istio's gateway", NETWORK, wide=True)
    ] = False
    expose_host: Annotated[
        values.Host | None, option("Host to publish it at", NETWORK, example="resnet.example.com")
    ] = None


class CommandServerSpec(ReplicatedSpec):
    command: Annotated[
        values.Text,
        option("Command", about="A shell runs it. Empty runs the image's own.", example="./serve"),
    ] = ""
    rest_api_port: Annotated[
        values.Port | None,
        option("HTTP port", about="Required, unless it serves only gRPC.", example="8000"),
    ] = None
    port: Annotated[values.Port | None, option("gRPC port", NETWORK)] = None
    metrics_port: Annotated[values.Port | None, option("Metrics port", NETWORK)] = None
    model_path: inference.ModelPath = None
    readiness_probe: Annotated[Probe, option("Readiness check")] = Probe()
    liveness_probe: Annotated[Probe, option("Liveness check")] = Probe()
    startup_probe: Annotated[Probe, option("Startup check")] = Probe()

    def checks(self) -> JsonObject:
        port = self.rest_api_port or self.port
        if not port:
            self.refuse("rest_api_port", "Say which port it listens on, for HTTP or for gRPC.")
        return {
            **when_listening(port),
            **compact(
                {
                    "readinessProbe": probes.probe_of(self, "readiness_probe", port),
                    "livenessProbe": probes.probe_of(self, "liveness_probe", port),
                    "startupProbe": probes.probe_of(self, "startup_probe", port),
                }
            ),
        }


def when_listening(port: int) -> JsonObject:
    """Or a rollout would drop the old instances while the new ones still load their model."""
    return {"readinessProbe": {"tcpSocket": {"port": port}}}


COMMAND_PORTS = {HTTP: "rest_api_port", GRPC: "port", METRICS: "metrics_port"}
COMMAND_FLAGS = {"restful-port": "restApiPort", **probes.FLAGS}


def ports_of(spec: ServerSpec, fields: Mapping[str, str]) -> dict[str, int]:
    ports: dict[str, int] = {}
    for name, field in fields.items():
        if number := getattr(spec, field):
            if clash := next((other for other in ports if ports[other] == number), None):
                title = type(spec).model_fields[fields[clash]].title
                spec.refuse(field, f"Port {number} is already the {title}.")
            ports[name] = number
    return ports


def rollout_of(spec: ReplicatedSpec) -> JsonObject:
    limits = {"maxSurge": spec.max_surge, "maxUnavailable": spec.max_unavailable}
    check_rollout(limits)
    return compact({name: portion_of(text) for name, text in limits.items()})


def check_rollout(limits: JsonObject) -> None:
    if all(str(limits.get(name)) in ("0", "0%") for name in ("maxSurge", "maxUnavailable")):
        why = "With no extra and no missing instances, none could ever be replaced."
        raise Refusal(why, field="maxUnavailable")


def front_of(
    spec: ReplicatedSpec, site: Site, name: str, ports: Mapping[str, int], **selector: str
) -> list[Manifest]:
    """The Service, and all else that goes with the pods."""
    fields = {
        "selector": {**site.labels, **selector},
        "ports": [{"name": each, "port": number} for each, number in ports.items()],
    }
    made = [site.object(SERVICES, spec, fields, name), *files_of(spec, site)]
    if not spec.expose_service:
        spec.forbid("expose_host", why="Also turn publishing on.")
        return made
    if not any(map(site.serves, istio.GATEWAYS)):
        spec.refuse("expose_service", "This cluster has no Istio.")
    if not spec.expose_host:
        spec.refuse("expose_host", "Say which host name leads to it.")
    if HTTP not in ports:
        spec.refuse("expose_service", "Only an HTTP port can be published.")
    metadata = site.metadata(spec, f"{spec.release}-gateway")
    return made + istio.way_in(site, metadata, spec.expose_host, name, ports[HTTP])


class _Status(Shape):
    observed_generation: int = 0
    replicas: int = 0
    updated_replicas: int = 0
    available_replicas: int = 0
    conditions: list[Condition] = []


S = TypeVar("S", bound=ReplicatedSpec)


class DeploymentKind(ServingKind[S], Generic[S]):
    operator = "Kubernetes' Deployment controller"
    resources = [DEPLOYMENTS]
    parts = [REPLICA_SETS]
    takes_weights = True
    without_surge = (
        "Set “Extra instances” to 0, and each instance stops before its replacement starts."
    )

    def is_job(self, labels: Mapping[str, str]) -> bool:
        return base.TYPE in labels

    def deployed(
        self,
        spec: S,
        site: Site,
        container: JsonObject,
        ports: Mapping[str, int],
        variables: Variables,
        service_name: str = "",
    ) -> list[Manifest]:
        """`container` has its name, and the fields that the kind decides."""
        name, site = self.object_name(spec), self.marked(spec, site)
        variables = {**WHERE_IT_RUNS, **variables}
        template = server_template(spec, site, container["name"], variables, ports)
        template["spec"]["containers"][0] |= container
        fields = {
            "replicas": spec.replicas,
            "selector": {"matchLabels": dict(site.labels)},
            "strategy": compact({"rollingUpdate": rollout_of(spec)}),
            "template": template,
        }
        deployment = site.object(DEPLOYMENTS, spec, fields, name)
        return [deployment, *front_of(spec, site, service_name or name, ports)]

    def replicas_at(self, body: JsonObject) -> At:
        return At(body["spec"], "replicas")

    def pod_sets(self, body: JsonObject) -> list[PodSet]:
        return [PodSet("instance", self.instances(body), body["spec"]["template"])]

    def progress(self, body: JsonObject) -> Report:
        status = msgspec.convert(body.get("status") or {}, _Status)
        is_unseen = 0 < status.observed_generation < body["metadata"].get("generation", 0)
        troubles = (
            each.message
            for each in status.conditions
            if (each.type, each.status) in (("ReplicaFailure", "True"), ("Progressing", "False"))
        )
        return self.report_on(
            body,
            reason=next(troubles, ""),
            desired=body["spec"].get("replicas", 1),
            available=status.available_replicas,
            updated=0 if is_unseen else status.updated_replicas,
            is_rolling_out=is_unseen or status.replicas > status.updated_replicas,
        )

    def surge(self, body: JsonObject, instances: int) -> int:
        strategy = body["spec"].get("strategy", {})
        if strategy.get("type") == "Recreate":
            return 0
        return base.share_of(instances, strategy.get("rollingUpdate", {}).get("maxSurge", "25%"))

    def knobs(self, body: JsonObject) -> Knobs:
        spec = body["spec"]
        pod = spec["template"]["spec"]
        container = pod["containers"][0]
        found = {
            **base.pod_knobs(pod, container),
            **base.mark_knobs([body, spec["template"]], [container]),
            "replicas": self.replicas_knob(body),
        }
        if spec.get("strategy", {}).get("type") != "Recreate":
            for name in ("maxSurge", "maxUnavailable"):
                found[name] = At(spec, "strategy", "rollingUpdate", name, write=portion_of)
        return found | self.model_knobs(container, found)

    def model_knobs(self, container: JsonObject, shared: Knobs) -> Knobs:
        return {"modelPath": base.model_path_knob([container])}

    def check(self, settings: JsonObject) -> None:
        super().check(settings)
        check_rollout(settings)


class CustomSpec(CommandServerSpec):
    """Any server. Until you give a readiness check, it is ready once its port is open."""

    type: Literal["custom-serving"]


class Custom(DeploymentKind[CustomSpec]):
    type = "custom-serving"
    title = "Custom service"
    summary = "Any server that listens on a port, such as vLLM."
    spec_type = CustomSpec
    chart = type
    arena_listing = base.listing(DEPLOYMENTS, type)
    arena_line = base.serve("custom", COMMAND_FLAGS, [probes.spread_options])

    def build(self, spec: CustomSpec, site: Site) -> list[Manifest]:
        container = {"name": self.chart, **spec.checks()}
        variables = spec.model_variables(MODEL_PATH=spec.model_path)
        ports = ports_of(spec, COMMAND_PORTS)
        return self.deployed(spec, site, container, ports, variables, spec.release)
