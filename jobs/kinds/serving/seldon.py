"""Seldon Core's SeldonDeployment, with one of its prepackaged servers."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Annotated, Literal

from cluster.resources import JsonObject, Resource
from core.errors import Clash
from jobs.kinds import values
from jobs.kinds.base import Manifest, PodSet, Site, compact
from jobs.kinds.options import Image
from jobs.kinds.serving import base, options
from jobs.kinds.serving.base import REPLICA_SETS, Knobs, ServingKind
from jobs.kinds.serving.knobs import At
from jobs.kinds.serving.options import ServerSpec
from jobs.kinds.serving.pods import files_of, server_template
from jobs.kinds.spec import PRIVILEGES, option
from jobs.status import Report

SELDON_DEPLOYMENTS = [
    Resource("machinelearning.seldon.io", version, "seldondeployments", "SeldonDeployment")
    for version in ("v1", "v1alpha3", "v1alpha2")
]
NODE = "inference"
# Through these, the operator would route another gateway's or host's traffic to it.
ROUTING_ANNOTATIONS = ("seldon.io/istio-gateway", "seldon.io/istio-host", "seldon.io/ambassador-")


class SeldonSpec(ServerSpec):
    """It needs a model URI."""

    type: Literal["seldon-serving"]
    version: options.Version = "v1"
    image: Annotated[Image, option("Image", example="The server's own", wide=True)] = ""
    command: options.OwnCommand = ""
    implementation: Annotated[values.Word, option("Server")] = "TENSORFLOW_SERVER"
    model_uri: Annotated[options.StorageUri, option("Model URI", example="s3://models/iris")]
    replicas: options.Replicas = 1
    storage_secret: Annotated[
        values.ObjectName | None,
        option("Storage credentials", PRIVILEGES, "One of the team's secrets."),
    ] = None


def _nodes(graph: JsonObject) -> Iterator[JsonObject]:
    yield graph
    for child in graph.get("children", []):
        yield from _nodes(child)


class Seldon(ServingKind[SeldonSpec]):
    type = "seldon-serving"
    title = "Seldon Core"
    summary = "One of Seldon's servers, such as SKLEARN_SERVER, for a stored model."
    operator = "Seldon Core 1"
    spec_type = SeldonSpec
    resources = SELDON_DEPLOYMENTS
    parts = [REPLICA_SETS]
    request_path = ""
    arena_listing = base.listing(SELDON_DEPLOYMENTS[0], type)
    arena_line = base.serve("seldon")

    def build(self, spec: SeldonSpec, site: Site) -> list[Manifest]:
        site = self.marked(spec, site)
        template = server_template(spec, site, NODE, spec.model_variables(), {})
        graph = {
            "name": NODE,
            "implementation": spec.implementation.upper(),
            "modelUri": spec.model_uri,
            "envSecretRefName": spec.storage_secret,
            "serviceAccountName": spec.service_account_name,
        }
        predictor = {
            "name": "default",
            "replicas": spec.replicas,
            "graph": compact(graph),
            "componentSpecs": [{"spec": template["spec"]}],
            **template["metadata"],
        }
        resource = site.version_of(SELDON_DEPLOYMENTS)
        main = site.object(resource, spec, {"predictors": [predictor]}, self.object_name(spec))
        return [main, *files_of(spec, site)]

    def identity(self, body: JsonObject) -> Mapping[str, str]:
        return body["spec"]["predictors"][0].get("labels", {})

    def replicas_at(self, body: JsonObject) -> At:
        first, *others = body["spec"]["predictors"]
        if others or any("replicas" in each for each in first.get("componentSpecs", [])):
            raise Clash("Its predictors or components have their own numbers of instances.")
        is_shared = "replicas" in body["spec"] and "replicas" not in first
        return At(body["spec"] if is_shared else first, "replicas")

    def _counted(self, body: JsonObject) -> Iterator[tuple[str, int, JsonObject]]:
        spec = body["spec"]
        for predictor in spec["predictors"]:
            count = predictor.get("replicas", spec.get("replicas", 1))
            stand_in = {"spec": {"containers": [{"name": predictor["graph"]["name"]}]}}
            for number, component in enumerate(predictor.get("componentSpecs") or [stand_in]):
                yield f"{predictor['name']}-{number}", component.get("replicas", count), component
            if container := predictor.get("explainer", {}).get("containerSpec"):
                count = predictor["explainer"].get("replicas", 1)
                yield f"{predictor['name']}-explainer", count, {"spec": {"containers": [container]}}

    def pod_sets(self, body: JsonObject) -> list[PodSet]:
        resumed = int(body["metadata"].get("annotations", {}).get(base.REPLICAS_BEFORE_ZERO, 1))
        return [
            PodSet(role, count or resumed, component, most=_most_instances(component))
            for role, count, component in self._counted(body)
        ]

    def pod_metadata(self, body: JsonObject, site: Site) -> list[JsonObject]:
        return body["spec"]["predictors"]

    def implied(self, body: JsonObject) -> Iterable[JsonObject]:
        predictors = body["spec"]["predictors"]
        for holder in (body["metadata"], body["spec"], *predictors):
            for name in holder.get("annotations", {}):
                if name.startswith(ROUTING_ANNOTATIONS):
                    yield {"unjudgeable": f"the annotation {name}"}
        for predictor in predictors:
            for node in (*_nodes(predictor["graph"]), predictor.get("explainer", {})):
                yield from base.unknown_storage([node.get("modelUri")])

    def progress(self, body: JsonObject) -> Report:
        status = body.get("status") or {}
        deployments = status.get("deploymentStatus", {}).values()
        return self.report_on(
            body,
            is_ready=status.get("state") == "Available",
            reason=str(status.get("description") or ""),
            url=str(status.get("address", {}).get("url") or ""),
            desired=sum(count for _, count, _ in self._counted(body)),
            available=sum(int(each.get("availableReplicas", 0)) for each in deployments),
        )

    def unsuspended(self, body: JsonObject) -> JsonObject:
        is_ours = base.REPLICAS_BEFORE_ZERO in body["metadata"].get("annotations", {})
        return super().unsuspended(body) if is_ours else body

    def knobs(self, body: JsonObject) -> Knobs:
        predictor = body["spec"]["predictors"][0]
        pods = [each["spec"] for each in predictor.get("componentSpecs", [])][:1]
        containers = [pod["containers"][0] for pod in pods]
        found: Knobs = {
            **(base.pod_knobs(pods[0], containers[0]) if pods else {}),
            **base.mark_knobs([body], containers),
            "modelUri": At(predictor["graph"], "modelUri"),
        }
        with suppress(Clash):
            found["replicas"] = self.replicas_knob(body)
        return found


def _most_instances(component: JsonObject) -> int:
    by_keda = component["kedaSpec"].get("maxReplicaCount", 100) if "kedaSpec" in component else 0
    return max(by_keda, component.get("hpaSpec", {}).get("maxReplicas", 0))
