"""Gives a job another name, so that it can run beside the one that it was copied from."""

import re
from collections.abc import Iterator
from typing import Any

from cluster.resources import JsonObject
from jobs.kinds.base import Manifest

# By kind, where other objects name it: (the field that holds the mapping, its key)
REFERENCES = {
    "ConfigMap": [("configMap", "name"), ("configMapRef", "name"), ("configMapKeyRef", "name")],
    "Service": [("spec", "subdomain")],
    "PodGroup": [
        ("annotations", "scheduling.k8s.io/group-name"),
        ("labels", "scheduling.x-k8s.io/pod-group"),
    ],
}
# Labels whose value is the job's name
NAME_LABEL = re.compile(r"release|(.*[-/_])?job(set)?[-_]name")


def rename(manifests: list[Manifest], new: str) -> None:
    main, *companions = manifests
    old = main.body["metadata"]["name"]
    if old == new:
        return
    main.body["metadata"]["name"] = new
    mappings = list(mappings_in([body for _, body in manifests]))
    hosts = {}
    for resource, body in companions:
        before = body["metadata"]["name"]
        after = new if before == old else f"{new}-{before.removeprefix(f'{old}-')}"
        body["metadata"]["name"] = after
        if resource.kind == "Service":
            hosts[before] = after
        for field, key in REFERENCES[resource.kind]:
            for holder in _under(mappings, field):
                if holder.get(key) == before:
                    holder[key] = after
    for labels in _under(mappings, "labels", "selector", "matchLabels"):
        labels |= {key: new for key in labels if labels[key] == old and NAME_LABEL.fullmatch(key)}
    _rename_hosts(mappings, old, new, hosts)


def _rename_hosts(mappings: list[JsonObject], old: str, new: str, hosts: dict[str, str]) -> None:
    """Variables and commands name pods, as in `job-0.service` or `job-master-0`."""
    services = "|".join(map(re.escape, hosts)) or "(?!)"
    pod = re.compile(
        rf"(?<![\w./-]){re.escape(old)}(?:((?:-[a-z]+)?-\d+)\.({services})"
        rf"|(-(?:master|chief|worker|ps)-\d+))(?![\w-])"
    )

    def renamed(text: str) -> str:
        return pod.sub(lambda m: new + (m[3] or f"{m[1]}.{hosts[m[2]]}"), text)

    for mapping in mappings:
        for variable in mapping.get("env", []) if "name" in mapping else []:
            if "value" in variable:
                variable["value"] = renamed(variable["value"])
        for field in ("command", "args"):
            if isinstance(mapping.get(field), list):
                mapping[field] = [renamed(word) for word in mapping[field]]


def mappings_in(node: Any) -> Iterator[JsonObject]:
    if isinstance(node, dict):
        yield node
    if isinstance(node, dict | list):
        for inner in node.values() if isinstance(node, dict) else node:
            yield from mappings_in(inner)


def _under(mappings: list[JsonObject], *fields: str) -> list[JsonObject]:
    found = (mapping.get(field) for mapping in mappings for field in fields)
    return [each for each in found if isinstance(each, dict)]
