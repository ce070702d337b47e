"""Mirrors nodes and what describes them, and keeps each node's inventory in step."""

import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from django.dispatch import receiver

from cluster.mirrors import Mirror, Stage
from cluster.models import Pod
from cluster.resources import CONFIG_MAPS, NODES, JsonObject, Resource
from cluster.signals import pods_attached, pods_changed
from core import live
from core.db import upsert
from nodes import stacks
from nodes.facts import NodeObject
from nodes.models import Attachment, Node
from nodes.signals import attachments_changed
from nodes.stacks import dra, gpu_topology
from nodes.stacks.base import Site

DRA_VERSIONS = ("v1", "v1beta2", "v1beta1")

_decode = msgspec.json.Decoder(NodeObject).decode


class NodeMirror(Mirror[Node]):
    resources = [NODES]
    stage = Stage.NODES

    def parse(self, json: msgspec.Raw, resource: Resource) -> Node:
        node = _decode(json)
        metadata = node.metadata
        return Node(
            uid=metadata.uid,
            resource_version=metadata.resource_version,
            name=metadata.name,
            facts=node.facts(),
        )

    def save(self, objects: list[Node]) -> None:
        nodes = {node.name: node for node in objects}  # a name comes back with a new UID
        namesakes = Node.objects.filter(name__in=nodes)
        namesakes.exclude(uid__in=[node.uid for node in nodes.values()]).delete()
        _take_stock(list(nodes.values()))

    def remove(self, uids: Collection[str]) -> None:
        gone = Node.objects.filter(uid__in=uids)
        _announce(gone.values_list("name", flat=True))
        gone.delete()

    def versions(self) -> Iterable[tuple[str, str]]:
        return Node.objects.values_list("uid", "resource_version")


@dataclass
class AttachmentMirror(Mirror[Attachment]):
    resources: Sequence[Resource]
    node_of: Callable[[JsonObject], str]
    namespace: str = ""
    label_selector: str = ""

    stage = Stage.JOBS  # before the nodes

    def parse(self, json: msgspec.Raw, resource: Resource) -> Attachment:
        body = msgspec.json.decode(json) | {"kind": resource.kind}
        metadata = body["metadata"]
        node_name = self.node_of(body)
        body["metadata"] = {key: metadata.get(key) for key in ("uid", "namespace", "name")}
        return Attachment(
            uid=metadata["uid"],
            resource_version=metadata["resourceVersion"],
            source=self.name,
            node_name=node_name,
            body=body if node_name else {},
        )

    def save(self, objects: list[Attachment]) -> None:
        before = self._nodes_of([each.uid for each in objects])
        upsert(Attachment, objects)
        self._changed(before | {each.node_name for each in objects})

    def remove(self, uids: Collection[str]) -> None:
        before = self._nodes_of(uids)
        Attachment.objects.filter(uid__in=uids).delete()
        self._changed(before)

    def versions(self) -> Iterable[tuple[str, str]]:
        return Attachment.objects.filter(source=self.name).values_list("uid", "resource_version")

    def _changed(self, node_names: set[str]) -> None:
        refresh(node_names)
        attachments_changed.send(Attachment, node_names=node_names - {""})

    def _nodes_of(self, uids: Collection[str]) -> set[str]:
        return set(Attachment.objects.filter(uid__in=uids).values_list("node_name", flat=True))


def _dra(plural: str, kind: str) -> list[Resource]:
    return [Resource("resource.k8s.io", version, plural, kind) for version in DRA_VERSIONS]


MIRRORS: list[Mirror[Any]] = [
    NodeMirror(),
    AttachmentMirror(_dra("resourceslices", "ResourceSlice"), dra.node_of_slice),
    AttachmentMirror(_dra("resourceclaims", "ResourceClaim"), dra.node_of_claim),
    AttachmentMirror(
        [CONFIG_MAPS], gpu_topology.node_of_config_map, "kube-system", gpu_topology.SELECTOR
    ),
]


def refresh(node_names: Collection[str]) -> None:
    _take_stock(list(Node.objects.filter(name__in=node_names).defer("inventory", "pod_marks")))


def _take_stock(nodes: list[Node]) -> None:
    if not nodes:
        return
    names = [node.name for node in nodes]
    pods, attachments = defaultdict(list), defaultdict(list)
    for pod in Pod.objects.active().filter(node_name__in=names):
        pods[pod.node_name].append(pod)
    for each in Attachment.objects.filter(node_name__in=names).order_by("uid"):
        attachments[each.node_name].append(each.body)
    for node in nodes:
        tenants = sorted(pods[node.name], key=lambda pod: (pod.facts.created_at, pod.name))
        node.inventory = stacks.read(Site(node.facts, tenants, attachments[node.name]))
        node.pod_marks = {pod.uid: _mark(pod) for pod in tenants}
        node.revision = time.time_ns()
    upsert(Node, nodes)
    _announce(names)


def _mark(pod: Pod) -> int | None:
    """Changes with anything about a pod that an inventory depends on."""
    if not pod.holds_requests:
        return None
    facts = pod.facts
    basis = pod.job_id, facts.status, facts.requests, facts.labels, facts.annotations
    return zlib.crc32(msgspec.json.encode(basis))


def _announce(node_names: Iterable[str]) -> None:
    live.publish([Node.TOPIC, *map(Node.topic_of, node_names)])


@receiver(pods_changed)
def _follow_pods(pods: list[Pod], **_: Any) -> None:
    nodes = Node.objects.filter(name__in={pod.node_name for pod in pods} - {""})
    marks = dict(nodes.values_list("name", "pod_marks"))
    placed = (pod for pod in pods if pod.node_name in marks)
    refresh({pod.node_name for pod in placed if marks[pod.node_name].get(pod.uid) != _mark(pod)})


@receiver(pods_attached)
def _follow_jobs(node_names: set[str], **_: Any) -> None:
    refresh(node_names)
