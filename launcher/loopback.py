"""Ports and readiness checks on this machine's loopback address."""

import os
import socket
from typing import Any

import urllib3

from launcher.errors import LaunchError

HOST = "127.0.0.1"

_handed_out: set[int] = set()  # whoever got one may not be listening yet


def free_port(wanted: int = 0) -> int:
    """Returns the wanted port if nothing listens on it, or any free port for 0."""
    try:
        with socket.create_server((HOST, wanted)) as listener:
            port: int = listener.getsockname()[1]
            if not wanted and port in _handed_out:
                return free_port()
            _handed_out.add(port)
            return port
    except OSError as error:
        reason = os.strerror(error.errno or 0).lower()
        message = f"Cannot listen on port {wanted}: {reason}; choose another with --port."
        raise LaunchError(message) from error


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def answers(url: str, **pool_options: Any) -> bool:
    with urllib3.PoolManager(retries=False, timeout=5, **pool_options) as pool:
        try:
            return pool.request("GET", url).status == 200
        except urllib3.exceptions.HTTPError:
            return False
