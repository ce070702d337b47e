"""What gets mirrored. An app registers a `Mirror` for each resource that it needs."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from enum import IntEnum
from typing import Any, Generic, TypeVar

import msgspec

from cluster.models import StoredObject
from cluster.objects import LAST_APPLIED
from cluster.resources import Resource
from core.db import upsert

T = TypeVar("T")


class Stage(IntEnum):
    """The order of the first listing: what is derived from pods is then worked out only once."""

    PODS = 1
    JOBS = 2
    NODES = 3
    EVENTS = 4


class Mirror(ABC, Generic[T]):
    """Turns one resource's objects into rows. Only the watcher calls it, from one thread."""

    resources: Sequence[Resource]  # the versions that we can read, the best first
    stage: Stage
    namespace = ""
    label_selector = ""
    optional_fields: Sequence[str] = ()  # dotted paths for discovery to look for in the schema

    @property
    def name(self) -> str:
        return self.resources[0].name

    def resource_at(self, version: str) -> Resource:
        return next(resource for resource in self.resources if resource.version == version)

    @abstractmethod
    def parse(self, json: msgspec.Raw, resource: Resource) -> T:
        """Reads one object, without the database. Raising skips it and reports it as unreadable."""

    @abstractmethod
    def save(self, objects: list[T]) -> None:
        """Stores distinct new or changed objects, inside a transaction."""

    @abstractmethod
    def remove(self, uids: Collection[str]) -> None:
        """Records that objects have left the cluster, inside a transaction."""

    @abstractmethod
    def versions(self) -> Iterable[tuple[str, str]]:
        """The UID and resource version of each object that we believe to exist."""


class ObjectMirror(Mirror[StoredObject]):
    """Keeps whole objects as `StoredObject` rows, which suits resources with few of them."""

    stage = Stage.NODES

    def __init__(self, *resources: Resource) -> None:
        """A subclass may declare its resources instead."""
        if resources:
            self.resources = resources

    def parse(self, json: msgspec.Raw, resource: Resource) -> StoredObject:
        body = msgspec.json.decode(json)
        metadata = body["metadata"]
        metadata.pop("managedFields", None)
        metadata.get("annotations", {}).pop(LAST_APPLIED, None)
        return StoredObject(
            uid=metadata["uid"],
            resource_version=metadata["resourceVersion"],
            source=self.name,
            namespace=metadata.get("namespace", ""),
            name=metadata["name"],
            body=body,
        )

    def save(self, objects: list[StoredObject]) -> None:
        before = list(StoredObject.objects.filter(uid__in=[stored.uid for stored in objects]))
        upsert(StoredObject, objects)
        self.changed([*before, *objects])

    def remove(self, uids: Collection[str]) -> None:
        gone = StoredObject.objects.filter(uid__in=uids)
        before = list(gone)
        gone.delete()
        self.changed(before)

    def versions(self) -> Iterable[tuple[str, str]]:
        return StoredObject.objects.filter(source=self.name).values_list("uid", "resource_version")

    def changed(self, objects: list[StoredObject]) -> None:
        """Called after each write, with the old and the new states of the objects."""


registry: dict[str, Mirror[Any]] = {}


def register(mirror: Mirror[Any]) -> None:
    if mirror.name in registry:
        raise ValueError(f"{mirror.name} is mirrored twice")
    registry[mirror.name] = mirror
