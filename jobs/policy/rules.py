"""What a field in a manifest may hold, given a team's grants."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from cluster.resources import JsonObject
from jobs.kinds.equipment import VISIBLE_DEVICES
from teams.models import Grants

HIDDEN = ("void", "none")
OWN_VOLUMES = {
    *("name", "configmap", "downwardapi", "emptydir", "ephemeral", "image"),
    *("persistentvolumeclaim", "projected", "secret"),
    *("mountpath", "volumeclaim", "volumeclaimname"),  # Volcano's own volumes are claims
}
SYSTEM_TAINTS = (
    "node-role.kubernetes.io/",
    "node.kubernetes.io/unschedulable",
    "CriticalAddonsOnly",
)
POWERFUL_ANNOTATIONS = (
    *("container.apparmor.security", "cdi.k8s.io/", "io.kubernetes.cri"),
    *("sidecar.istio.io/uservolume", "sidecar.istio.io/proxyimage", "inject.istio.io/"),
)


class Objection(NamedTuple):
    text: str
    field: str | None = None  # of the form, where one leads to this


class Need(NamedTuple):
    """Something that only a grant allows."""

    is_granted: bool
    what: str
    field: str | None = None


@dataclass(frozen=True)
class Judge:
    namespace: str
    grants: Grants
    secrets: dict[str, list[str]]  # the keys of each

    def objection(self, parent: JsonObject, key: str, value: Any) -> Objection | None:
        """`key` is in lower case."""
        if value in (None, False, "", [], {}):
            return None
        if key == "unjudgeable":
            return Objection(f"Only a site admin may use {value}, as it can shape pods freely.")
        if key == "namespace" and value != self.namespace:
            return Objection(f"A job in {self.namespace} may not reach into {value}.")
        for name, field in _secrets_named(key, value):
            if name not in self.secrets:
                advice = "Add it on the team's Secrets tab."
                return Objection(f"“{name}” is not one of this team's secrets. {advice}", field)
        for need in self._needs(_folded(parent), key, value):
            if not need.is_granted:
                advice = "A site admin can allow it on the team's Guard rails tab."
                return Objection(f"This team's jobs may not use {need.what}. {advice}", need.field)
        return None

    def _needs(self, parent: JsonObject, key: str, value: Any) -> Iterator[Need]:
        yield from self._host_needs(key, value)
        yield from self._privilege_needs(parent, key, value)
        yield from self._identity_needs(parent, key, value)

    def _host_needs(self, key: str, value: Any) -> Iterator[Need]:
        grants = self.grants
        match key:
            case "volumes":
                for source in {
                    name for volume in _each(value) for name in _folded(volume)
                } - OWN_VOLUMES:
                    what = "host folders" if source == "hostpath" else f"{source} volumes"
                    yield Need(grants.host_paths, what, "dataDirs")
            case "hostnetwork":
                yield Need(grants.host_namespaces, "the host's network", "useHostNetwork")
            case "hostpid":
                yield Need(grants.host_namespaces, "the host's processes", "useHostPID")
            case "hostipc":
                yield Need(grants.host_namespaces, "the host's IPC", "useHostIPC")
            case "hostport":
                yield Need(grants.host_namespaces, "ports of the host")
            case "type" | "servicetype" if value in ("NodePort", "LoadBalancer", "ExternalName"):
                yield Need(grants.host_namespaces, f"{value} Services", "headServiceType")
            case "externalips" | "enableingress" | "driveringressoptions":
                yield Need(grants.host_namespaces, "addresses outside the cluster")
            case "gateways":
                yield Need(grants.host_namespaces, "addresses outside the cluster", "exposeService")
            case "httpget" | "tcpsocket" if _folded(value).get("host"):
                yield Need(grants.host_namespaces, "probes or hooks that call other hosts")
            case "volumename":
                yield Need(grants.host_paths, "persistent volumes chosen by name")
            case "nodename":
                yield Need(grants.any_node, "nodes chosen by name")
            case "tolerations":
                for taint in (str(_folded(each).get("key") or "") for each in _each(value)):
                    if not taint or taint.startswith(SYSTEM_TAINTS):
                        what = f"nodes tainted {taint}" if taint else "nodes with any taint at all"
                        yield Need(grants.any_node, what, "tolerations")

    def _privilege_needs(self, parent: JsonObject, key: str, value: Any) -> Iterator[Need]:
        privileged = self.grants.privileged
        match key:
            case "privileged" | "hostprocess":
                yield Need(privileged, "privileged containers")
            case "capabilities":
                for added in _each(_folded(value).get("add")):
                    is_for_rdma = added == "IPC_LOCK" and self.grants.rdma
                    yield Need(privileged or is_for_rdma, f"the capability {added}", "enableRDMA")
            case "sysctls" | "selinuxoptions":
                yield Need(privileged, key)
            case "procmount" | "type" if value in ("Unmasked", "Unconfined"):
                yield Need(privileged, f"{value.lower()} containers")
            case "annotations":
                for name in _folded(value):
                    if name.startswith(POWERFUL_ANNOTATIONS):
                        yield Need(privileged, f"the annotation {name}", "annotations")
            case "name" if value == VISIBLE_DEVICES and parent.get("value") not in HIDDEN:
                yield Need(privileged, f"{value}, which takes unallocated cards", "envs")
            case _ if self._may_set_visible_devices(key, value):
                yield Need(privileged, f"{VISIBLE_DEVICES}, which takes unallocated cards", "envs")
            case "resourceclaims":
                yield Need(privileged, "resource claims, whose devices no quota here counts")
            case _ if key.startswith("deviceclass.resource.kubernetes.io/"):
                yield Need(privileged, "device classes, whose devices no quota here counts")
            case _ if key.startswith("rdma/"):
                yield Need(self.grants.rdma, "RDMA", "enableRDMA")

    def _may_set_visible_devices(self, key: str, value: Any) -> bool:
        """Through variables that a container takes all at once."""
        if key == "secretref":
            return VISIBLE_DEVICES in self.secrets.get(_folded(value).get("name", ""), ())
        if key == "prefix":
            return VISIBLE_DEVICES.startswith(str(value))
        if key == "envvars" and isinstance(value, dict):
            return value.get(VISIBLE_DEVICES, "void") not in HIDDEN
        return key == "data" and VISIBLE_DEVICES.casefold() in _folded(value)

    def _identity_needs(self, parent: JsonObject, key: str, value: Any) -> Iterator[Need]:
        accounts = self.grants.service_accounts
        match key:
            case "serviceaccountname" | "serviceaccount" if value != "default":
                yield Need(value in accounts, f"the service account {value}", "serviceAccountName")
            case "automountserviceaccounttoken":
                account = (
                    parent.get("serviceaccountname") or parent.get("serviceaccount") or "default"
                )
                yield Need(account in accounts, f"the token of the service account {account}")
            case "serviceaccounttoken":
                yield Need(bool(accounts), "service account tokens")
            case "priorityclassname" | "priorityclass":
                is_granted = value in self.grants.priority_classes
                yield Need(is_granted, f"the priority class {value}", "priorityClassName")


def _secrets_named(key: str, value: Any) -> Iterator[tuple[Any, str | None]]:
    fields = {
        "imagepullsecrets": "imagePullSecrets",
        "secretkeyref": "secretEnvs",
        "secretref": "syncSecret",
    }
    if key.endswith(("secretname", "secretrefname")):
        yield str(value), None
    elif key in (*fields, "secret") or key.endswith("secretref"):
        for reference in _each(value):
            name = reference if isinstance(reference, str) else _folded(reference).get("name")
            if name:
                yield str(name), fields.get(key)


def _each(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _folded(value: Any) -> JsonObject:
    return {key.casefold(): item for key, item in value.items()} if isinstance(value, dict) else {}
