"""What site admins do to a node. The page and the API both call these; a repeat is harmless."""

from collections.abc import Collection
from dataclasses import dataclass, field

import msgspec

from cluster.errors import ClusterError, Conflict, NotFound
from cluster.gateway import kubernetes
from cluster.models import Pod
from cluster.pods import PodMirror
from cluster.resources import NODES, PODS, Resource
from core import live
from core.errors import NotAllowed, Refusal
from nodes import nvidia_smi, wiring
from nodes.models import Wiring
from nodes.state import NodeState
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
    check_control(user)
    kubernetes().patch(NODES, "", node.name, {"spec": {"unschedulable": True}})


def uncordon(node: NodeState, user: User) -> None:
    check_control(user)
    kubernetes().patch(NODES, "", node.name, {"spec": {"unschedulable": None}})


def preview_drain(node: NodeState, user: User) -> list[Pod]:
    """The pods that a drain would evict."""
    _check_admin(user)
    pods = Pod.objects.filter(node_name=node.name).order_by("namespace", "name")
    return list(filter(_is_evictable, pods))


def drain(node: NodeState, user: User, previewed: Collection[str] | None = None) -> Drained:
    """Cordons, then evicts. With the UIDs that were `previewed`, later arrivals are spared."""
    cordon(node, user)
    # The mirror may not yet have a pod that arrived just before the cordon.
    listing = kubernetes().read(
        "GET", PODS.path(), query={"fieldSelector": f"spec.nodeName={node.name}"}
    )
    pods = (
        PodMirror().parse(raw, PODS) for raw in msgspec.json.decode(listing, type=PodList).items
    )
    outcome = Drained()
    for pod in filter(_is_evictable, pods):
        if previewed is not None and pod.uid not in previewed:
            outcome.refused.append((pod, "It arrived after the preview."))
        elif cause := _evict(pod):
            outcome.refused.append((pod, cause))
        else:
            outcome.evicted.append(pod)
    return outcome


def set_topology(node: NodeState, user: User, text: str, *, for_all_alike: bool) -> None:
    check_control(user)
    topology = nvidia_smi.parse(text)
    if len(topology.links) != len(node.cards):
        raise Refusal(
            f"This describes {len(topology.links)} cards, and {node.name} has {len(node.cards)}."
            " Run it on the node itself: a container sees only its own cards.",
            field="text",
        )
    subject = wiring.likeness(node) if for_all_alike else node.name
    if not subject:
        raise Refusal(f"The model of {node.name} is unknown, so no node is known to be like it.")
    Wiring.objects.update_or_create(subject=subject, defaults={"topology": topology})
    if for_all_alike:
        Wiring.objects.filter(subject=node.name).delete()
    live.publish([wiring.TOPIC])


def remove_topology(node: NodeState, user: User) -> None:
    """Removes the upload that applies to this node: its own, or else the one for all like it."""
    check_control(user)
    if not Wiring.objects.filter(subject=node.name).delete()[0]:
        Wiring.objects.filter(subject=wiring.likeness(node)).delete()
    live.publish([wiring.TOPIC])


def _check_admin(user: User) -> None:
    if not user.access.is_site_admin:
        raise NotAllowed("Only a site admin may do that.")


def check_control(user: User) -> None:
    _check_admin(user)
    kubernetes().check_writable()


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
