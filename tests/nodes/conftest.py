from contextlib import ExitStack, suppress

import pytest

from cluster.errors import NotFound
from cluster.resources import CONFIG_MAPS, NODES, PODS, SERVICES, Resource
from nodes.models import Node
from tests.support import gpus
from tests.support.people import unique
from tests.support.waiting import eventually

RESOURCES = {
    each.kind: each
    for each in [
        NODES,
        PODS,
        CONFIG_MAPS,
        Resource("policy", "v1", "poddisruptionbudgets", "PodDisruptionBudget"),
        Resource("resource.k8s.io", "v1", "resourceslices", "ResourceSlice"),
        Resource("resource.k8s.io", "v1", "resourceclaims", "ResourceClaim"),
        Resource("", "v1", "endpoints", "Endpoints"),
        SERVICES,
    ]
}


@pytest.fixture
def apply(kube):
    """Creates an object with its status, and deletes it after the test."""

    def delete(resource, namespace, name):
        with suppress(NotFound):
            kube.json("DELETE", resource.path(namespace, name), body={"gracePeriodSeconds": 0})
        if resource == NODES:
            eventually(lambda: not Node.objects.filter(name=name))

    with ExitStack() as cleanup:

        def create(body):
            resource, metadata = RESOURCES[body["kind"]], body["metadata"]
            where = metadata.get("namespace", ""), metadata["name"]
            made = kube.create(resource, body)
            cleanup.callback(delete, resource, *where)
            if body.get("status") and resource != NODES:
                made = kube.patch(resource, *where, {"status": body["status"]}, "status")
            return made

        yield create


@pytest.fixture
def add_node(apply, team):
    """Adds a node that no kubelet serves and the scheduler avoids, and returns its name."""

    def add(*arguments, **options):
        name = f"extra-{unique()}"
        taints = [{"key": "test", "effect": "NoSchedule"}]
        apply(gpus.node(*arguments, name=name, taints=taints, **options))
        eventually(lambda: team.admin.api.get(f"nodes/{name}/").is_success)
        return name

    return add


@pytest.fixture
def node_once(team):
    """Returns a node's JSON once it has these values."""

    def wait(name, **expected):
        def matching():
            current = team.admin.api.get(f"nodes/{name}/").json()
            assert {key: current.get(key) for key in expected} == expected
            return current

        return eventually(matching)

    return wait
