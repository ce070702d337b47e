"""What a site adds to each container that requests a resource, or that requests no GPU."""

from typing import NamedTuple

import msgspec

from cluster.requests import Resources
from cluster.resources import JsonObject

VISIBLE_DEVICES = "NVIDIA_VISIBLE_DEVICES"
DEVICE_WORDS = ("gpu", "mig-")
NO_DEVICES = {"aliyun.com/gpu-count", "aliyun.com/gpu-core.percentage"}  # yet nodes offer them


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


class Blindfold(Equipment):
    """A CUDA image asks for every card on the node, and gets them if it was allocated none."""

    def is_for(self, resources: JsonObject) -> bool:
        amounts = msgspec.convert(resources, Resources).amounts()
        asked = {name for name in amounts if amounts[name]} - NO_DEVICES
        has_cards = any(word in name for name in asked for word in DEVICE_WORDS)
        return not (has_cards or resources.get("claims"))


BLINDFOLD = Blindfold("", [{"name": VISIBLE_DEVICES, "value": "void"}], [], [])


def _add_new(holder: JsonObject, field: str, items: list[JsonObject], key: str) -> None:
    """What the job has of its own stays."""
    taken = {each.get(key) for each in holder.get(field, [])}
    if new := [dict(item) for item in items if item[key] not in taken]:
        holder[field] = [*holder.get(field, []), *new]
