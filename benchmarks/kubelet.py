"""Serves every pod's log to the API server, from a process of its own so that it slows no client.

A log is a function of the time, so each reader gets the same lines and nothing is stored.
"""

import asyncio
import ssl
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import lru_cache
from math import ceil
from typing import NamedTuple

import urllib3
from aiohttp import web

from launcher import loopback
from launcher.supervisor import Child, Supervisor
from sandbox.credentials import Credentials

LINE = b"%b.%06d000Z step %d loss=0.123456 lr=0.0003 tokens/s=123456\n"
BLOCK = 10_000
TICK_SECONDS = 0.05


class Script(NamedTuple):
    start: int  # Unix time
    lines_a_second: int
    total: int = sys.maxsize

    def printed_by(self, moment: float) -> int:
        return min(max(ceil((moment - self.start) * self.lines_a_second), 0), self.total)


USUAL = Script(1_790_000_000, 1, 50)


class Kubelet:
    def __init__(self, supervisor: Supervisor, credentials: Credentials) -> None:
        self.port = loopback.free_port()
        arguments = str(self.port), credentials.certificate, credentials.key
        supervisor.start(Child.python("The kubelet", __name__, *arguments))
        supervisor.wait_until(lambda: loopback.is_listening(self.port), "the kubelet")
        url = f"https://{loopback.HOST}:{self.port}"
        self._pool = urllib3.connection_from_url(url, ca_certs=str(credentials.certificate))

    def script(self, pod: str, script: Script) -> None:
        self._pool.request("PUT", f"/scripts/{pod}", json=script)

    @contextmanager
    def printing(self, pod: str, lines_a_second: int) -> Iterator[None]:
        """New readers find the usual log afterwards."""
        self.script(pod, Script(int(time.time()), lines_a_second))
        try:
            yield
        finally:
            self.script(pod, USUAL)


_scripts: dict[str, Script] = {}


async def _take_script(request: web.Request) -> web.Response:
    _scripts[request.match_info["pod"]] = Script(*await request.json())
    return web.Response()


async def _send_log(request: web.Request) -> web.StreamResponse:
    script, query = _scripts.get(request.match_info["pod"], USUAL), request.query
    sent = 0
    if since := query.get("sinceTime"):
        sent = script.printed_by(datetime.fromisoformat(since).timestamp())
    if tail := query.get("tailLines"):
        sent = max(sent, script.printed_by(time.time()) - int(tail))
    response = web.StreamResponse()
    with suppress(ConnectionError):
        await response.prepare(request)
        while True:
            printed = script.printed_by(time.time())
            for first in range(sent, printed, BLOCK):
                await response.write(_lines(script, first, min(first + BLOCK, printed)))
            sent = max(sent, printed)
            if "follow" not in query or sent == script.total:
                break
            await asyncio.sleep(max(TICK_SECONDS, 1 / script.lines_a_second))
    return response


@lru_cache(256)
def _lines(script: Script, first: int, end: int) -> bytes:
    rate = script.lines_a_second
    return b"".join(
        LINE % (_second(script.start + n // rate), n % rate * 10**6 // rate, n)
        for n in range(first, end)
    )


@lru_cache(64)
def _second(moment: int) -> bytes:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(moment)).encode()


def _serve(port: str, certificate: str, key: str) -> None:
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(certificate, key)
    app = web.Application()
    app.router.add_put("/scripts/{pod}", _take_script)
    app.router.add_get("/containerLogs/{namespace}/{pod}/{container}", _send_log)
    web.run_app(app, host=loopback.HOST, port=int(port), ssl_context=tls, shutdown_timeout=0.1)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
