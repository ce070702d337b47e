from types import SimpleNamespace

import pytest

from cluster.gateway import Kubernetes
from launcher.supervisor import Supervisor
from sandbox.control_plane import ApiServer
from tests.support.faulty_proxy import FaultyProxy


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """An API server alone, so nothing that is submitted runs."""
    folder = tmp_path_factory.mktemp("faults")
    with Supervisor() as supervisor:
        api = ApiServer(supervisor, folder / "cluster")
        api.start()
        with FaultyProxy(api).serving() as proxy:
            yield SimpleNamespace(
                api=api,
                proxy=proxy,
                kube=Kubernetes.from_kubeconfig(str(api.kubeconfig)),
                kubeconfig=proxy.write_kubeconfig(folder / "kubeconfig", api.credentials.token),
            )
