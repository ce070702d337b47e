"""A container's variables and command, worked out as the kubelet does."""

import re
from base64 import b64decode
from collections.abc import Mapping

from sandbox.fleet import Json
from sandbox.simulator.api import Api

REFERENCE = re.compile(r"\$\$|\$\(([^)]*)\)")
FIELD_PATH = re.compile(r"(\w+)\.(\w+)(?:\['(.*)'\])?")


class MissingError(Exception):
    """A ConfigMap, a Secret or one of their keys is not there."""


def expand(text: str, variables: Mapping[str, str]) -> str:
    """Replaces `$(NAME)` where the name is known, and `$$` with `$`."""
    return REFERENCE.sub(
        lambda match: "$" if match[0] == "$$" else variables.get(match[1], match[0]), text
    )


async def read_data(api: Api, namespace: str, kind: str, reference: Json) -> dict[str, bytes]:
    """The contents of the ConfigMap or Secret that a pod refers to."""
    name = reference.get("secretName") or reference["name"]
    found = await api.get(f"namespaces/{namespace}/{kind.lower()}s/{name}")
    if found is None:
        if reference.get("optional"):
            return {}
        raise MissingError(f'{kind.lower()} "{name}" not found')
    decode = b64decode if kind == "Secret" else str.encode
    data = {key: decode(value) for key, value in found.get("data", {}).items()}
    return data | {key: b64decode(value) for key, value in found.get("binaryData", {}).items()}


async def environment(api: Api, pod: Json, container: Json) -> dict[str, str]:
    namespace = pod["metadata"]["namespace"]
    variables: dict[str, str] = {}
    for source in container.get("envFrom", []):
        kind, key = (
            ("Secret", "secretRef") if "secretRef" in source else ("ConfigMap", "configMapRef")
        )
        for name, data in (await read_data(api, namespace, kind, source[key])).items():
            variables[source.get("prefix", "") + name] = data.decode(errors="surrogateescape")
    for variable in container.get("env", []):
        value: str | None
        match variable.get("valueFrom"):
            case {"fieldRef": {"fieldPath": path}}:
                value = _field(pod, path)
            case {"configMapKeyRef": reference}:
                value = await _key(api, namespace, "ConfigMap", reference)
            case {"secretKeyRef": reference}:
                value = await _key(api, namespace, "Secret", reference)
            case _:
                value = expand(variable.get("value", ""), variables)
        if value is not None:
            variables[variable["name"]] = value
    return variables


def _field(pod: Json, path: str) -> str:
    match = FIELD_PATH.fullmatch(path)
    assert match, "The API server has checked the path."
    section, name, key = match.groups()
    if key:
        return pod[section].get(name, {}).get(key, "")
    return pod[section].get(name.replace("IPs", "IP"), "")


async def _key(api: Api, namespace: str, kind: str, reference: Json) -> str | None:
    data = await read_data(api, namespace, kind, reference)
    if reference["key"] in data:
        return data[reference["key"]].decode(errors="surrogateescape")
    if reference.get("optional"):
        return None
    raise MissingError(
        f"couldn't find key {reference['key']} in {kind} {namespace}/{reference['name']}"
    )
