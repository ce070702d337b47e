from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

JsonObject = dict[str, Any]


@dataclass(frozen=True)
class Resource:
    """One version of one kind of Kubernetes object."""

    group: str
    version: str
    plural: str
    kind: str

    @property
    def name(self) -> str:
        """As kubectl spells it: `pods`, `jobs.batch`."""
        return f"{self.plural}.{self.group}".rstrip(".")

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}".lstrip("/")

    @property
    def root(self) -> str:
        return f"/{'apis' if self.group else 'api'}/{self.api_version}"

    def path(self, namespace: str = "", name: str = "", subresource: str = "") -> str:
        steps = [*(["namespaces", namespace] if namespace else []), self.plural, name, subresource]
        return "/".join([self.root, *(quote(step, safe="") for step in steps if step)])

    def manifest(self, metadata: JsonObject, **fields: Any) -> JsonObject:
        return {"apiVersion": self.api_version, "kind": self.kind, "metadata": metadata, **fields}


CONFIG_MAPS = Resource("", "v1", "configmaps", "ConfigMap")
EVENTS = Resource("", "v1", "events", "Event")
NAMESPACES = Resource("", "v1", "namespaces", "Namespace")
NODES = Resource("", "v1", "nodes", "Node")
PODS = Resource("", "v1", "pods", "Pod")
SERVICES = Resource("", "v1", "services", "Service")
