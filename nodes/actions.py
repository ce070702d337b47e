"""What site admins do to a node. The page and the API both call these."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import msgspec

from cluster.errors import ClusterError, Conflict, NotFound
from cluster.gateway import kubernetes
from cluster.models import Pod
from cluster.pods import PodMirror
from cluster.resources import NODES, PODS, Resource
from core import live
from core.errors import Refusal
from nodes import nvidia_smi, wiring
from nodes.models import Wiring
from nodes.signals import about_to_evict
from nodes.state import NodeState
from teams import audit
from teams.models import User

EVICTIONS = Resource("policy", "v1", "evictions", "Eviction")
STATIC_POD = "kubernetes.io/config.mirror"


@dataclass
class Drained:
    evicted: list[Pod] = field(default_factory=list)
    refused: list[tuple[Pod, str]] = field(default_factory=list)


class PodList(msgspec.Struct):
    items: list[msgspec.Raw]


def cordon(node: NodeState, user: User) -> None:
    with _controlling(node, user, "node.cordon"):
        _set_cordon(node, True)


def uncordon(node: NodeState, user: User) -> None:
    with _controlling(node, user, "node.uncordon"):
        _set_cordon(node, False)


def preview_drain(node: NodeState, user: User) -> list[Pod]:
    """The pods that a drain would evict."""
    user.access.check_site_admin("drain nodes")
    pods = Pod.objects.active().filter(node_name=node.name).order_by("namespace", "name")
    return list(filter(_is_evictable, pods))


def drain(node: NodeState, user: User, previewed: Collection[str] | None = None) -> Drained:
    """Cordons, then evicts. Given the UIDs that were `previewed`, it spares later arrivals."""
    outcome = Drained()
    with _controlling(node, user, "node.drain") as details:
        _set_cordon(node, True)
        doomed = []
        for pod in filter(_is_evictable, _pods_in_cluster(node)):
            if previewed is None or pod.uid in previewed:
                doomed.append(pod)
            else:
                outcome.refused.append((pod, "It arrived after the preview."))
        about_to_evict.send(Pod, job_ids={pod.job_id for pod in doomed} - {None})
        for pod in doomed:
            if cause := _evict(pod):
                outcome.refused.append((pod, cause))
            else:
                outcome.evicted.append(pod)
                details.append(f"evicted {pod.namespace}/{pod.name}")
    return outcome


def set_topology(node: NodeState, user: User, text: str, *, for_all_alike: bool) -> None:
    with _controlling(node, user, "node.set_topology") as details:
        topology = nvidia_smi.parse(text)
        if len(topology.links) != len(node.cards):
            raise Refusal(
                f"This describes {len(topology.links)} cards, and {node.name} has"
                f" {len(node.cards)}. Run it on the node itself.",
                field="text",
            )
        subject = wiring.likeness(node) if for_all_alike else node.name
        if not subject:
            raise Refusal(
                f"The model of {node.name} is unknown, so no node is known to be like it."
            )
        Wiring.objects.update_or_create(subject=subject, defaults={"topology": topology})
        if for_all_alike:
            Wiring.objects.filter(subject=node.name).delete()
            details.append(f"for all with {subject}")
        live.publish([wiring.TOPIC])


def remove_topology(node: NodeState, user: User) -> None:
    """Removes the upload that applies to this node: its own, or else the one for all like it."""
    with _controlling(node, user, "node.remove_topology"):
        if not Wiring.objects.filter(subject=node.name).delete()[0]:
            Wiring.objects.filter(subject=wiring.likeness(node)).delete()
        live.publish([wiring.TOPIC])


def check_control(user: User) -> None:
    user.access.check_site_admin("change nodes")
    kubernetes().check_writable()


@contextmanager
def _controlling(node: NodeState, user: User, action: str) -> Iterator[list[str]]:
    with audit.recording(user, action, node.name) as details:
        check_control(user)
        yield details


def _set_cordon(node: NodeState, is_on: bool) -> None:
    kubernetes().patch(NODES, "", node.name, {"spec": {"unschedulable": is_on}})


def _pods_in_cluster(node: NodeState) -> list[Pod]:
    """The mirror may not yet have one that arrived just before the cordon."""
    on_node = {"fieldSelector": f"spec.nodeName={node.name}"}
    listing = msgspec.json.decode(
        kubernetes().read("GET", PODS.path(), query=on_node), type=PodList
    )
    pods = [PodMirror().parse(raw, PODS) for raw in listing.items]
    jobs = dict(Pod.objects.filter(node_name=node.name).values_list("uid", "job_id"))
    for pod in pods:
        pod.job_id = jobs.get(pod.uid)
    return pods


def _is_evictable(pod: Pod) -> bool:
    """As with kubectl, what belongs to the node itself stays. So do finished pods."""
    belongs_to_node = pod.facts.owner_kind == "DaemonSet" or STATIC_POD in pod.facts.annotations
    return pod.is_active and not pod.facts.terminating and not belongs_to_node


def _evict(pod: Pod) -> str | None:
    """Returns why not, such as a disruption budget."""
    eviction = EVICTIONS.manifest(
        {"namespace": pod.namespace, "name": pod.name},
        deleteOptions={"preconditions": {"uid": pod.uid}},
    )
    try:
        kubernetes().json("POST", PODS.path(pod.namespace, pod.name, "eviction"), body=eviction)
    except (NotFound, Conflict):  # it has gone by itself
        return None
    except ClusterError as error:
        return str(error)
    return None
