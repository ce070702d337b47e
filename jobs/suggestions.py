"""What the submit form offers for a field, by the name in the field's `suggest`."""

from collections.abc import Callable, Iterable
from functools import partial

from cluster.models import StoredObject
from cluster.resources import Resource
from jobs.kinds.pods import GPU_MODEL
from jobs.kinds.trainer import CLUSTER_RUNTIMES, RUNTIMES
from nodes import fleet
from teams.models import Grants, TeamSecret

CLAIMS = Resource("", "v1", "persistentvolumeclaims", "PersistentVolumeClaim")


def _mirrored(resources: list[Resource], namespace: str) -> Iterable[str]:
    sources = [resource.name for resource in resources]
    stored = StoredObject.objects.filter(source__in=sources, namespace__in=["", namespace])
    return stored.values_list("name", flat=True)


def _secrets(kind: str, namespace: str) -> Iterable[str]:
    rows = TeamSecret.of(namespace).filter(kind=kind)
    return rows.values_list("name", flat=True)


def _secret_keys(namespace: str) -> Iterable[str]:
    rows = TeamSecret.of(namespace).filter(kind="token")
    return [f"{secret.name}/{key}" for secret in rows for key in secret.keys]


def _gpu_models(namespace: str) -> Iterable[str]:
    labels = (node.facts.labels for node in fleet.current().by_name.values())
    return filter(None, (each.get(GPU_MODEL) for each in labels))


SUGGESTIONS: dict[str, Callable[[str], Iterable[str]]] = {
    "claims": partial(_mirrored, [CLAIMS]),
    "training-runtimes": partial(_mirrored, [CLUSTER_RUNTIMES, RUNTIMES]),
    "gpu-models": _gpu_models,
    "secret-keys": _secret_keys,
    "git-secrets": partial(_secrets, "git"),
    "registry-secrets": partial(_secrets, "registry"),
    "ssh-secrets": partial(_secrets, "ssh"),
    "priority-classes": lambda namespace: Grants.of(namespace).priority_classes,
    "service-accounts": lambda namespace: Grants.of(namespace).service_accounts,
}


def suggestions_for(namespace: str) -> dict[str, list[str]]:
    return {name: sorted(set(find(namespace))) for name, find in SUGGESTIONS.items()}
