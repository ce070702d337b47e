"""The API server's pod proxy refuses loopback addresses, which are all that sandbox pods have.

So these tests run a second web server, whose cluster is a stand-in for that proxy alone.
"""

import os
import re
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import urllib3
import yaml

from cluster.resources import PODS


class PodProxy(BaseHTTPRequestHandler):
    def relay(self):
        route = r"/api/v1/namespaces/([^/]+)/pods/([^/:]+):(\d+)/proxy(/.*)"
        namespace, name, port, path = re.fullmatch(route, self.path).groups()
        address = self.server.kube.get(PODS, namespace, name)["status"]["podIP"]
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        del self.headers["Authorization"]  # as the API server does, once it has authenticated
        url = f"http://{address}:{port}{path}"
        try:
            reply = urllib3.request(
                self.command, url, body=body, headers=dict(self.headers), retries=False
            )
        except urllib3.exceptions.HTTPError:
            self.send_error(503)
            return
        self.send_response(reply.status)
        for header in reply.headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(reply.data)

    do_GET = do_POST = relay

    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def port(kube, tmp_path_factory):
    """That of the second web server."""
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), PodProxy) as proxy,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        proxy.kube = kube
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        cluster = {"server": f"http://127.0.0.1:{proxy.server_port}"}
        config = {
            "clusters": [{"name": "a", "cluster": cluster}],
            "contexts": [{"name": "a", "context": {"cluster": "a"}}],
            "current-context": "a",
        }
        kubeconfig = tmp_path_factory.mktemp("tensorboard") / "kubeconfig"
        kubeconfig.write_text(yaml.safe_dump(config))
        variables = {
            "GPUDECK_KUBECONFIG": kubeconfig,
            "DJANGO_SETTINGS_MODULE": "dashboard.settings",
        }
        uvicorn = [sys.executable, "-m", "uvicorn", "dashboard.asgi:application", "--lifespan=off"]
        options = [f"--fd={listener.fileno()}", "--log-level=warning"]
        with subprocess.Popen(
            [*uvicorn, *options], env=os.environ | variables, pass_fds=[listener.fileno()]
        ) as web:
            yield listener.getsockname()[1]
            web.kill()
        proxy.shutdown()
