"""Gives a job another name, so that it can run beside the one that it was copied from."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from cluster.resources import JsonObject
from jobs.kinds.base import Manifest

# By kind, where other objects name it: (the field that holds the mapping, its key)
REFERENCES = {
    "ConfigMap": [
        *(("configMap", "name"), ("configMapRef", "name"), ("configMapKeyRef", "name")),
        *(("configMaps", "name"), ("spec", "sparkConfigMap"), ("spec", "hadoopConfigMap")),
    ],
    "Service": [("spec", "subdomain")],
    "PodGroup": [
        ("annotations", "scheduling.k8s.io/group-name"),
        ("labels", "scheduling.x-k8s.io/pod-group"),
    ],
}
# Labels whose value is the job's name
NAME_LABEL = re.compile(r"release|(.*[-/_])?job(set)?[-_]name")
INDEX = r"(?:\d+|\$\$?[{(]?\w+[})]?)"  # of a pod: a number, or a variable that holds one
# A Service's name may be any word, such as `train`. These tell that it stands for the host.
BEFORE_HOST = re.compile(
    r"""((addr|address|host|endpoint)[= ]["']?|(https?|tcp|grpc)://)\Z""", re.I
)
IN_CLUSTER = r"\.[\w$(){}-]{1,70}\.svc\b"
AFTER_HOST = re.compile(rf":\d{{2,5}}\b|{IN_CLUSTER}")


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
    """Variables and commands name Services, and pods as in `job-0.service` or `job-master-0`."""
    mentioned = {each["subdomain"]: each["subdomain"] for each in mappings if each.get("subdomain")}
    domains = {old: new} | mentioned | hosts  # an operator names its own Service after the job
    host = re.compile(
        rf"(?:(?<=://)|(?<![\w./-]))(?:{re.escape(old)}"
        rf"(?:(?P<pod>(?:-[a-z0-9]+){{0,9}}-{INDEX})\.(?P<domain>{_any_of(domains)})"
        rf"|(?P<role>-(?:master|chief|worker|ps)-\d+))"
        rf"|(?:{_any_of(hosts)})(?={IN_CLUSTER}|(?!\.\w)))(?![\w-])"
    )

    def renamed(text: str, label: str) -> str:
        def replacement(found: re.Match[str]) -> str:
            if found["pod"] or found["role"]:
                return new + (found["role"] or f"{found['pod']}.{domains[found['domain']]}")
            before = f"{label} {text[max(found.start() - 30, 0) : found.start()]}"[-30:]
            is_host = BEFORE_HOST.search(before) or AFTER_HOST.match(text, found.end())
            return hosts[found[0]] if is_host else found[0]

        return host.sub(replacement, text)

    for mapping in mappings:
        for variable in mapping["env"] if isinstance(mapping.get("env"), list) else []:
            if "value" in variable:
                variable["value"] = renamed(variable["value"], variable.get("name", ""))
        for field in ("command", "args"):
            if isinstance(words := mapping.get(field), list):
                mapping[field] = list(map(renamed, words, ["", *words]))


def _any_of(names: Iterable[str]) -> str:
    return "|".join(map(re.escape, names)) or "(?!)"


def mappings_in(node: Any) -> Iterator[JsonObject]:
    if isinstance(node, dict):
        yield node
    if isinstance(node, dict | list):
        for inner in node.values() if isinstance(node, dict) else node:
            yield from mappings_in(inner)


def _under(mappings: list[JsonObject], *fields: str) -> list[JsonObject]:
    found = (mapping.get(field) for mapping in mappings for field in fields)
    listed = (each if isinstance(each, list) else [each] for each in found)
    return [each for some in listed for each in some if isinstance(each, dict)]
