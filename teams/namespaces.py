"""A team's side of its Kubernetes namespace."""

from collections.abc import Collection
from typing import Any

from django.conf import settings
from django.db.models import QuerySet

from cluster.errors import NotFound
from cluster.gateway import kubernetes
from cluster.models import StoredObject
from cluster.resources import NAMESPACES, JsonObject
from core import live
from core.errors import Clash, Refusal
from teams.models import Team

ISOLATION_LABEL = "arena.kubeflow.org/isolate-user"
POD_SECURITY_LABEL = "pod-security.kubernetes.io/enforce"
OURS = {"app.kubernetes.io/managed-by": "gpudeck"}


def is_reserved(name: str) -> bool:
    return name.startswith("kube-") or name == settings.OWN_NAMESPACE


def find_adoptable(name: str) -> JsonObject | None:
    """The namespace as the cluster has it now, or None if it can be created."""
    if is_reserved(name):
        owner = "GPUDeck itself" if name == settings.OWN_NAMESPACE else "Kubernetes"
        raise Refusal(f"{name} is reserved for {owner}. Choose another.", field="namespace")
    try:
        namespace = kubernetes().get(NAMESPACES, "", name)
    except NotFound:
        if kubernetes().read_only:
            raise Refusal(
                f"{name} does not exist, and GPUDeck runs read-only. Choose an existing namespace.",
                field="namespace",
            ) from None
        return None
    if "deletionTimestamp" in namespace["metadata"]:
        raise Clash(f"{name} is being deleted. Wait, or choose another.", field="namespace")
    return namespace


def create(name: str) -> None:
    labels = {**OURS, POD_SECURITY_LABEL: "baseline"}
    kubernetes().create(NAMESPACES, NAMESPACES.manifest({"name": name, "labels": labels}))


def set_pod_security(namespace: JsonObject, level: str = "baseline") -> None:
    """Only where we made the namespace. One that someone else made keeps the level that it has."""
    metadata = namespace["metadata"]
    labels = metadata.get("labels", {})
    if OURS.items() <= labels.items() and labels.get(POD_SECURITY_LABEL) != level:
        changes = {"metadata": {"labels": {POD_SECURITY_LABEL: level}}}
        kubernetes().patch(NAMESPACES, "", metadata["name"], changes)


def is_isolated(namespace: JsonObject) -> bool:
    return namespace["metadata"].get("labels", {}).get(ISOLATION_LABEL) == "true"


def mirrored() -> QuerySet[StoredObject]:
    return StoredObject.objects.filter(source=NAMESPACES.name, namespace="")


def unclaimed() -> list[str]:
    free = mirrored().exclude(name__in=Team.objects.values("namespace")).order_by("name")
    return [name for name in free.values_list("name", flat=True) if not is_reserved(name)]


def follow_isolation(names: Collection[str], **_: Any) -> None:
    """A deleted namespace keeps its last setting, since its jobs' records stay."""
    labelled = {
        stored.name: is_isolated(stored.body) for stored in mirrored().filter(name__in=names)
    }
    for team in Team.objects.filter(namespace__in=labelled):
        if team.is_isolated != labelled[team.namespace]:
            Team.objects.filter(pk=team.pk).update(is_isolated=labelled[team.namespace])
            live.publish(team.member_topics())
