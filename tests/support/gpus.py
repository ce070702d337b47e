"""Nodes and pods as JSON, and what the readers make of them without a cluster."""

import json
import re

import msgspec

from cluster.pods import PodMirror
from cluster.resources import NODES, PODS
from nodes import stacks
from nodes.metrics.catalog import Labels
from nodes.metrics.readings import read_cards
from nodes.mirror import NodeMirror
from nodes.stacks.base import Site
from nodes.state import NodeState

GPU = "nvidia.com/gpu"


def node(
    capacity, allocatable=None, labels=None, annotations=None, name="node", ready="True", **spec
):
    room = {"cpu": "64", "memory": "512Gi", "pods": "110"} | capacity
    status = {
        "capacity": room,
        "allocatable": room | (allocatable or {}),
        "conditions": [{"type": "Ready", "status": ready}],
    }
    metadata = {"name": name, "labels": labels or {}, "annotations": annotations or {}}
    return NODES.manifest(metadata, spec=spec, status=status)


def described(cards, product="NVIDIA-H100-80GB-HBM3", **more):
    """Feature discovery's labels. `gpu_replicas` stands for `nvidia.com/gpu.replicas`."""
    labels = {"gpu_count": cards, "gpu_product": product, "gpu_memory": 81559, **more}
    return {f"nvidia.com/{key.replace('_', '.')}": str(value) for key, value in labels.items()}


def pod(name, limits, annotations=None, namespace="research", on="node", labels=None):
    container = {"name": "main", "image": "python:3", "resources": {"limits": limits}}
    metadata = {
        "name": name,
        "namespace": namespace,
        "annotations": annotations or {},
        "labels": labels or {},
    }
    return PODS.manifest(metadata, spec={"nodeName": on, "containers": [container]})


def state_of(node, *others, metrics=""):
    """`others` are its pods and attachments; `metrics` is an exporter's text."""
    row = _parsed(NodeMirror(), node)
    pods = [_parsed(PodMirror(), each) for each in others if each["kind"] == "Pod"]
    attachments = [each for each in others if each["kind"] != "Pod"]
    site = Site(row.facts, [each for each in pods if each.holds_requests], attachments)
    return NodeState(row.name, row.facts, stacks.read(site), readings_of(metrics))


def readings_of(text):
    return read_cards(
        (
            msgspec.convert(
                {"__name__": name, **dict(re.findall(r'(\w+)="(.*?)"', labels))}, Labels
            ),
            float(value),
        )
        for name, labels, value in re.findall(r"(\w+)\{(.*)\} (\S+)", text)
    )


def dcgm(metric, card, value, **labels):
    text = ",".join(f'{k}="{v}"' for k, v in {"gpu": card, "UUID": f"GPU-{card}", **labels}.items())
    return f"DCGM_FI_{metric}{{{text}}} {value}\n"


def counts(state):
    """Cards, allocated, unhealthy and free."""
    return tuple(round(figure, 2) for figure in state.figures[:4])


def _parsed(mirror, body):
    stamps = {
        "uid": body["metadata"]["name"],
        "resourceVersion": "1",
        "creationTimestamp": "2027-01-01T00:00:00Z",
    }
    text = json.dumps({**body, "metadata": stamps | body["metadata"]})
    return mirror.parse(msgspec.Raw(text), mirror.resources[0])
