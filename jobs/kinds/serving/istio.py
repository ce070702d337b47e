"""Istio's objects: the split of a service's traffic, and a way in from outside."""

from collections.abc import Iterable, Mapping

from cluster.resources import JsonObject, Resource
from jobs.kinds.base import Manifest, Site


def _versions(plural: str, kind: str) -> list[Resource]:
    return [Resource("networking.istio.io", v, plural, kind) for v in ("v1", "v1beta1", "v1alpha3")]


DESTINATION_RULES = _versions("destinationrules", "DestinationRule")
VIRTUAL_SERVICES = _versions("virtualservices", "VirtualService")
GATEWAYS = _versions("gateways", "Gateway")

SUBSET = "subset-"  # Arena reads a version back from what follows


def subsets(versions: Iterable[str]) -> list[JsonObject]:
    return [{"name": SUBSET + each, "labels": {"servingVersion": each}} for each in versions]


def routes(name: str, weights: Mapping[str, int]) -> list[JsonObject]:
    return [
        {"destination": {"host": name, "subset": SUBSET + version}, "weight": weight}
        for version, weight in weights.items()
    ]


def weights_in(virtual_service: JsonObject) -> dict[str, int]:
    """Empty unless it is nothing but a split among the versions of the service of its name."""
    rules = virtual_service.get("spec", {}).get("http") or []
    found = (rules[0].get("route") or []) if len(rules) == 1 else []
    weights = {}
    for route in found:
        host, subset = (route["destination"].get(key, "") for key in ("host", "subset"))
        if host != virtual_service["metadata"]["name"] or not subset.startswith(SUBSET):
            return {}
        weights[subset.removeprefix(SUBSET)] = route.get("weight", 0) if len(found) > 1 else 100
    return weights


def only_has_versions(destination_rule: JsonObject) -> bool:
    spec = destination_rule.get("spec", {})
    found = spec.get("subsets") or []
    is_for_its_name = spec.get("host") == destination_rule["metadata"]["name"]
    return is_for_its_name and bool(found) and all(s["name"].startswith(SUBSET) for s in found)


def way_in(site: Site, metadata: JsonObject, host: str, service: str, port: int) -> list[Manifest]:
    """A gateway of the version's own, for one host."""
    server = {"port": {"number": 80, "name": "http", "protocol": "HTTP"}, "hosts": [f"./{host}"]}
    gateway = {"selector": {"istio": "ingressgateway"}, "servers": [server]}
    route = {"destination": {"host": service, "port": {"number": port}}}
    routing = {"hosts": [host], "gateways": [metadata["name"]], "http": [{"route": [route]}]}
    return [
        Manifest(resource, resource.manifest(dict(metadata), spec=spec))
        for versions, spec in ((GATEWAYS, gateway), (VIRTUAL_SERVICES, routing))
        for resource in [site.version_of(versions)]
    ]
