"""Operators put commands into pods that need their own images, and the sandbox pulls none.

A webhook swaps those commands. The job's own command always runs as it is.
"""

import json
import ssl
from base64 import b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from launcher import loopback
from tests.support.quotas import UNTIL_STOPPED

MASTER_PORT = 50001
EXIT_AS_TOLD = (
    f"import socket; exit(int(socket.create_server(('', {MASTER_PORT})).accept()[0].recv(3)))"
)


def stand_in(container):
    """The fields to replace."""
    words = " ".join([*container.get("command", []), *container.get("args", [])])
    if container["name"] in ("init-pytorch", "kubectl-delivery", "wait-gcs-ready"):
        return {"command": ["true"]}
    if "sshd" in words or "ray start" in words or "ray job submit" in words:
        return {"command": ["sh", "-c", UNTIL_STOPPED]}
    if "dlrover.python.master" in words:
        ports = [{"containerPort": MASTER_PORT}]
        return {"command": ["python", "-c", EXIT_AS_TOLD], "ports": ports}
    return {}


class Swapper(BaseHTTPRequestHandler):
    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        patch = [
            {"op": "add", "path": f"/spec/{group}/{index}/{name}", "value": value}
            for group in ("initContainers", "containers")
            for index, container in enumerate(request["object"]["spec"].get(group, []))
            for name, value in stand_in(container).items()
        ]
        review["response"] = {
            "uid": request["uid"],
            "allowed": True,
            "patchType": "JSONPatch",
            "patch": b64encode(json.dumps(patch).encode()).decode(),
        }
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(review).encode())

    def log_message(self, *_):
        pass


@contextmanager
def swapper(credentials):
    """Yields its port."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(credentials.certificate, credentials.key)
    with ThreadingHTTPServer((loopback.HOST, 0), Swapper) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()
