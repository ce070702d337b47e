"""Finds which of the mirrored resources the cluster serves, and at which version."""

from contextlib import suppress
from functools import cache

from cluster.errors import Forbidden, NotFound, Unreachable
from cluster.gateway import kubernetes
from cluster.mirrors import registry
from cluster.models import Source
from cluster.resources import JsonObject


def discover() -> None:
    cluster = kubernetes()

    @cache
    def plurals_under(root: str) -> set[str]:
        try:
            return {entry["name"] for entry in cluster.json("GET", root)["resources"]}
        except NotFound:
            return set()

    groups = {"", *(group["name"] for group in cluster.json("GET", "/apis")["groups"])}
    known = dict(Source.objects.values_list("name", "version"))
    for name, mirror in registry.items():
        # The index spares asking after what is absent. It may lag, so it takes nothing away.
        if known.get(name) == "" and mirror.resources[0].group not in groups:
            continue
        try:
            served = (r.version for r in mirror.resources if r.plural in plurals_under(r.root))
            version = next(served, "")
        except (Unreachable, Forbidden):
            # Not knowing is not absence. Its watch will say what is wrong.
            version = known.get(name) or mirror.resources[0].version
        if version != known.get(name):
            unexamined = {"version": version, "lacking": [], "schema_url": ""}
            Source.objects.update_or_create(name=name, defaults=unexamined)
    with suppress(Forbidden, NotFound, Unreachable):  # kinds then assume the newest release
        _compare_schemas()


def _compare_schemas() -> None:
    """Releases of a CRD differ under one version name, so kinds ask which fields it has."""
    curious = [name for name, mirror in registry.items() if mirror.optional_fields]
    sources = list(Source.objects.filter(name__in=curious).exclude(version=""))
    index = kubernetes().json("GET", "/openapi/v3")["paths"] if sources else {}
    fetch = cache(lambda url: kubernetes().json("GET", url)["components"]["schemas"])
    for source in sources:
        mirror = registry[source.name]
        resource = mirror.resource_at(source.version)
        url = index.get(resource.root.lstrip("/"), {}).get("serverRelativeURL")
        if url in (None, source.schema_url):
            continue
        wanted = {"group": resource.group, "version": resource.version, "kind": resource.kind}
        for schema in fetch(url).values():
            if wanted in schema.get("x-kubernetes-group-version-kind", []):
                lacking = [path for path in mirror.optional_fields if not accepts(schema, path)]
                Source.objects.filter(name=source.name).update(lacking=lacking, schema_url=url)


def accepts(schema: JsonObject, path: str) -> bool:
    """A `*` in the path stands for any key of a mapping."""
    for step in path.split("."):
        inner = schema.get("additionalProperties") or schema.get("properties", {}).get(step)
        if not isinstance(inner, dict):
            return schema.get("x-kubernetes-preserve-unknown-fields", False)
        schema = inner
    return True
