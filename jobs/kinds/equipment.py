"""What a site adds to each container that requests a resource."""

from typing import NamedTuple

import msgspec

from cluster.requests import Resources
from cluster.resources import JsonObject


class Equipment(NamedTuple):
    resource: str
    env: list[JsonObject]
    mounts: list[JsonObject]
    volumes: list[JsonObject]

    def is_for(self, resources: JsonObject) -> bool:
        return bool(msgspec.convert(resources, Resources).amounts().get(self.resource))

    def set_variables(self, container: JsonObject) -> None:
        _add_new(container, "env", self.env, "name")

    def mount(self, container: JsonObject, pod: JsonObject) -> None:
        _add_new(container, "volumeMounts", self.mounts, "mountPath")
        _add_new(pod, "volumes", self.volumes, "name")

    def take_from(self, holder: JsonObject) -> None:
        for field, ours in (("env", self.env), ("volumes", self.volumes)):
            if isinstance(holder.get(field), list):
                holder[field] = [each for each in holder[field] if each not in ours]
        if isinstance(mounts := holder.get("volumeMounts"), list):
            names = {each["name"] for each in self.mounts}  # Kubernetes drops `readOnly: false`
            holder["volumeMounts"] = [each for each in mounts if each.get("name") not in names]


def _add_new(holder: JsonObject, field: str, items: list[JsonObject], key: str) -> None:
    """What the job has of its own stays."""
    taken = {each.get(key) for each in holder.get(field, [])}
    if new := [dict(item) for item in items if item[key] not in taken]:
        holder[field] = [*holder.get(field, []), *new]
