"""A job's ConfigMaps hold its files and variables, so other people's jobs may not read them."""

from collections.abc import Iterable, Iterator
from typing import Any

from cluster.resources import CONFIG_MAPS, JsonObject
from core.errors import NotAllowed
from jobs.kinds.base import Manifest
from jobs.models import Definition, Job
from teams.models import User


def check_borrowed(
    manifests: list[Manifest], fields: Iterable[tuple[JsonObject, str, Any]], user: User
) -> None:
    """`fields` are those of the manifests, with their names in lower case."""
    resource, main = manifests[0]
    own = {body["metadata"]["name"] for each, body in manifests if each == CONFIG_MAPS}
    named = {name for _, key, value in fields if "configmap" in key for name in _names(value)}
    others = (
        Job.objects.holding_names()
        .filter(namespace=main["metadata"]["namespace"])
        .exclude(owner=user)
        .exclude(resource=resource.name, name=main["metadata"]["name"])  # it is being changed
    )
    for name in sorted(named - own):
        mentioning = Definition.objects.filter(job__in=others, manifests__icontains=name)
        for made in mentioning.values_list("manifests", flat=True):
            if any((b["kind"], b["metadata"]["name"]) == (CONFIG_MAPS.kind, name) for _, b in made):
                advice = "Give this job one of its own."
                raise NotAllowed(f"The ConfigMap “{name}” belongs to someone else's job. {advice}")


def _names(references: Any) -> Iterator[str]:
    for each in references if isinstance(references, list) else [references]:
        if isinstance(each, str):
            yield each
        elif isinstance(each, dict):
            yield from (str(value) for key, value in each.items() if key.casefold() == "name")
