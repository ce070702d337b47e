"""A quota as Kubernetes objects, so that it binds kubectl too. Others' objects are only read."""

from typing import NamedTuple

from cluster.errors import Conflict, NotFound
from cluster.gateway import kubernetes
from cluster.models import StoredObject
from cluster.requests import Quantity, Resources, amount
from cluster.resources import JsonObject, Resource
from core.errors import Clash
from teams.quotas.terms import GIB, Quota

RESOURCE_QUOTAS = Resource("", "v1", "resourcequotas", "ResourceQuota")
LIMIT_RANGES = Resource("", "v1", "limitranges", "LimitRange")

NAME = "gpudeck"
LABELS = {"app.kubernetes.io/managed-by": "gpudeck"}
CLAIMED_GPUS = "gpu.nvidia.com.deviceclass.resource.k8s.io/devices"

# Under a quota on either, Kubernetes refuses each container that asks for none of it.
DEFAULT_REQUESTS = {"cpu": "1", "memory": "1Gi"}


class Found(NamedTuple):
    """A namespace's objects of one kind, as mirrored."""

    ours: JsonObject
    others: list[JsonObject]


def mirrored(resource: Resource, namespace: str) -> Found:
    stored = StoredObject.objects.filter(source=resource.name, namespace=namespace)
    bodies = list(stored.order_by("name").values_list("body", flat=True))
    return Found(next(filter(_is_ours, bodies), {}), [b for b in bodies if not _is_ours(b)])


def container_defaults(namespace: str, quota: Quota) -> Resources:
    """What Kubernetes gives a container that says nothing."""
    theirs = _defaults_in(mirrored(LIMIT_RANGES, namespace).others)
    return Resources(_missing_defaults(quota, theirs) | theirs.requests, theirs.limits)


def write(namespace: str, quota: Quota) -> None:
    defaults, hard = _wanted(namespace, quota)
    limits = [{"type": "Container", "defaultRequest": defaults}]
    _put(LIMIT_RANGES, namespace, {"limits": limits} if defaults else None)
    _put(RESOURCE_QUOTAS, namespace, {"hard": hard} if hard else None)


def has_drifted(namespace: str, quota: Quota) -> bool:
    actual = (
        _defaults_in([mirrored(LIMIT_RANGES, namespace).ours]).requests,
        mirrored(RESOURCE_QUOTAS, namespace).ours.get("spec", {}).get("hard", {}),
    )
    return [*map(_amounts, actual)] != [*map(_amounts, _wanted(namespace, quota))]


def _wanted(namespace: str, quota: Quota) -> tuple[dict[str, Quantity], dict[str, Quantity]]:
    hard: dict[str, Quantity] = {
        f"requests.{resource}": f"{part.amount}Gi"
        if worth == 1 / GIB
        else f"{part.amount / worth:.0f}"
        for part in quota.allowances
        for resource, worth in part.worths.items()
    }
    if quota.gpus is not None:
        hard[CLAIMED_GPUS] = str(quota.gpus)
    return _missing_defaults(quota, _defaults_in(mirrored(LIMIT_RANGES, namespace).others)), hard


def _missing_defaults(quota: Quota, theirs: Resources) -> dict[str, Quantity]:
    limited = {resource for part in quota.allowances for resource in part.worths}
    return {k: v for k, v in DEFAULT_REQUESTS.items() if k in limited and k not in theirs.requests}


def _defaults_in(limit_ranges: list[JsonObject]) -> Resources:
    defaults = Resources({}, {})
    for body in limit_ranges:
        for entry in body.get("spec", {}).get("limits") or []:
            if entry["type"] == "Container":
                defaults.requests.update(entry.get("defaultRequest", {}))
                defaults.limits.update(entry.get("default", {}))
    return defaults


def _amounts(quantities: dict[str, Quantity]) -> dict[str, float]:
    return {name: amount(quantity) for name, quantity in quantities.items()}


def _is_ours(body: JsonObject) -> bool:
    metadata = body["metadata"]
    return metadata["name"] == NAME and LABELS.items() <= metadata.get("labels", {}).items()


def _put(resource: Resource, namespace: str, spec: JsonObject | None) -> None:
    cluster = kubernetes()
    try:
        found = cluster.get(resource, namespace, NAME)
    except NotFound:
        if spec:
            metadata = {"name": NAME, "namespace": namespace, "labels": LABELS}
            try:
                cluster.create(resource, resource.manifest(metadata, spec=spec))
            except Conflict:  # Celery's repair was quicker
                _put(resource, namespace, spec)
        return
    if not _is_ours(found):
        if spec:
            raise Clash(
                f"Someone else made a {resource.kind} named “{NAME}” in {namespace}, "
                "and GPUDeck needs that name. Rename or delete it first."
            )
    elif spec:
        # With no resource version, since Kubernetes rewrites a quota's status with every pod.
        del found["metadata"]["resourceVersion"]
        cluster.json("PUT", resource.path(namespace, NAME), body=found | {"spec": spec})
    else:
        cluster.delete(resource, namespace, NAME, uid=found["metadata"]["uid"])
