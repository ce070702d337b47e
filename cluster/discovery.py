"""Finds which of the mirrored resources the cluster serves, and at which version."""

from functools import cache

from cluster.errors import Forbidden, NotFound, Unreachable
from cluster.gateway import kubernetes
from cluster.mirrors import registry
from cluster.models import Source


def discover() -> None:
    cluster = kubernetes()

    @cache
    def plurals_under(root: str) -> set[str]:
        try:
            return {entry["name"] for entry in cluster.json("GET", root)["resources"]}
        except NotFound:
            return set()

    cluster.read("GET", "/version")  # so that an outage costs one timeout, not one per resource
    known = dict(Source.objects.values_list("name", "version"))
    for name, mirror in registry.items():
        try:
            served = (r.version for r in mirror.resources if r.plural in plurals_under(r.root))
            version = next(served, "")
        except (Unreachable, Forbidden):
            # Not knowing is not absence. Its watch will say what is wrong.
            version = known.get(name) or mirror.resources[0].version
        if version != known.get(name):
            Source.objects.update_or_create(name=name, defaults={"version": version})
