import socket
from pathlib import Path

import pytest

from cluster.resources import NAMESPACES, PODS
from teams.guard_rails.secrets import SECRETS
from tests.operators.harness import Installer
from tests.operators.stand_ins import swapper


@pytest.fixture(scope="session")
def install(stack, kube, shared, tmp_path_factory):
    """`with install(operator):` runs it. Its log is in pytest's temporary folder."""
    interfaces = [name for _, name in socket.if_nameindex()]
    # Several operators listen on every address, and have no flag to change that.
    assert interfaces == ["lo"], "run this tier in a network namespace: see docs/compatibility.md"
    installer = Installer(kube, Path(stack.kubeconfig), shared, tmp_path_factory.mktemp("logs"))
    kube.create(NAMESPACES, NAMESPACES.manifest({"name": "kubeflow"}))
    certificate = {"name": "training-operator-webhook-cert", "namespace": "kubeflow"}
    kube.create(SECRETS, SECRETS.manifest(certificate))  # it waits for this to exist
    with swapper(installer.credentials) as port, installer.webhook(PODS, port, "mutate"):
        yield installer.running


@pytest.fixture
def team(team):
    """Its jobs go with it, or their operators would keep making pods for them."""
    yield team
    for job in team.admin.jobs(namespace=team.namespace):
        team.admin.api.delete(f"jobs/{job['id']}/")
