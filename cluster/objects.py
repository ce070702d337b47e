"""The parts that all Kubernetes objects share, typed so that msgspec skips everything else."""

from datetime import datetime

import msgspec

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


class Shape(msgspec.Struct, rename="camel", omit_defaults=True, gc=False):
    """Some fields of a Kubernetes JSON object."""


class OwnerReference(Shape):
    uid: str
    api_version: str = ""
    kind: str = ""
    controller: bool = False


class Metadata(Shape):
    uid: str
    name: str
    resource_version: str
    creation_timestamp: datetime
    namespace: str = ""
    deletion_timestamp: datetime | None = None
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    owner_references: list[OwnerReference] = []

    @property
    def owner(self) -> OwnerReference | None:
        """The controller, or else the first owner: DLRover does not mark its pods' controller."""
        return max(self.owner_references, key=lambda owner: owner.controller, default=None)


class Condition(Shape):
    type: str
    status: str = ""
    reason: str = ""
    message: str = ""
    last_transition_time: datetime | None = None
