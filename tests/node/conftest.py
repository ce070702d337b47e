"""Here `stack` is GPUDeck on a cluster with one real node, and is told of no Prometheus."""

import pytest
from django.conf import settings

from cluster.gateway import Kubernetes
from tests.node import monitoring, software
from tests.node.real_cluster import real_cluster
from tests.support.loops import stop_the_loop
from tests.support.stack import running


def pytest_collection_finish(session):
    """Downloads are not to count towards the first test's time limit."""
    if session.config.getoption("--tier") == "node":
        software.install()


@pytest.fixture(scope="session")
def stack(django_db_blocker, tmp_path_factory):
    with real_cluster(tmp_path_factory.mktemp("cluster")) as kubeconfig:
        monitoring.install(Kubernetes.from_kubeconfig(str(kubeconfig)))
        started = running(settings.DATA_DIR, "--kubeconfig", kubeconfig)
        with started as stack, stack.attached(), django_db_blocker.unblock():
            yield stack
            stop_the_loop()
