import ssl
import threading
from http.server import ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from cluster.resources import NODES, PODS
from jobs.kinds.batch import JOBS
from sandbox.credentials import Credentials
from tests.support.logs import ScriptedKubelet, ScriptedLog
from tests.support.objects import batch_job, names_in
from tests.support.waiting import eventually


@pytest.fixture
def apply(team, kube):
    """Creates a Job as kubectl would, and returns its JSON."""

    def create(command, pod=None, **spec):
        manifest = batch_job(team.namespace, "made", command, **spec)
        manifest["spec"]["template"]["spec"] |= pod or {}
        kube.create(JOBS, manifest)
        return eventually(team.member.jobs)[0]

    return create


@pytest.fixture
def scripted(stack, team, kube, apply):
    """A running job on a node whose kubelet is the test's own, behind the real API server."""
    credentials = Credentials.of(next(stack.data_dir.glob("sandbox/**/tokens.csv")).parent)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(credentials.certificate, credentials.key)
    with ThreadingHTTPServer(("127.0.0.1", 0), ScriptedKubelet) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.log = log = ScriptedLog()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        status = {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": server.server_port}},
        }
        node = kube.create(NODES, NODES.manifest({"name": team.namespace}, status=status))
        try:
            job = apply("true", {"nodeName": team.namespace})
            (pod,) = eventually(lambda: names_in(kube, PODS, team.namespace))

            def report(phase, **state):
                main = {"name": "main", "state": state, "image": "", "imageID": ""}
                status = {"phase": phase, "containerStatuses": [main]}
                kube.patch(PODS, team.namespace, pod, {"status": status}, "status")

            def remove_pod():
                path = PODS.path(team.namespace, pod)
                kube.json("DELETE", path, body={"gracePeriodSeconds": 0})

            report("Running", running={})
            team.member.wait_for(job, status="RUNNING")
            yield SimpleNamespace(job=job, log=log, report=report, remove_pod=remove_pod)
        finally:
            log.break_streams()
            server.shutdown()
            kube.delete(NODES, "", team.namespace, uid=node["metadata"]["uid"])
