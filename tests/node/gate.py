"""Has a container wait for the test."""

import socket

from cluster.resources import PODS
from tests.support.waiting import eventually

PORT = 7000
HOLD = f"nc -l -p {PORT} -e true"


def release(kube, namespace, pod):
    def knock():
        address = kube.get(PODS, namespace, pod)["status"].get("podIP")
        with socket.socket() as caller:
            return address and caller.connect_ex((address, PORT)) == 0

    eventually(knock)
