"""HTTP with a pod, by way of its node, as through `kubectl port-forward`.

Unlike the API server's pod proxy, this needs no route from the control plane to pods, rewrites no
page, and reaches a server that listens on the pod's loopback address alone.
"""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Coroutine, Mapping
from contextlib import asynccontextmanager, suppress
from functools import cache
from typing import Any, NamedTuple, TypeVar

import aiohttp
import h11

from cluster import streams
from cluster.errors import ClusterError, Invalid, Unreachable
from cluster.resources import PODS

# Each message starts with its channel's number, and the first on each channel only names the port.
PROTOCOL = "v4.channel.k8s.io"
DATA, ERRORS = b"\0", b"\1"

T = TypeVar("T")


class NotListening(Unreachable):
    """The node could not connect to the port."""


class Port(NamedTuple):
    namespace: str
    pod_name: str
    number: int


class Exchange:
    """One request and its reply."""

    def __init__(
        self, socket: aiohttp.ClientWebSocketResponse, patience: float, limit: float
    ) -> None:
        self._socket = socket
        self._patience = patience
        self._deadline = time.monotonic() + limit
        self._http = h11.Connection(h11.CLIENT)
        self._greeted: set[bytes] = set()

    async def ask(
        self, method: str, target: str, headers: Mapping[str, str], body: bytes
    ) -> h11.Response:
        framing = {"Connection": "close", "Content-Length": str(len(body))}
        try:
            head = h11.Request(
                method=method, target=target, headers=[*{**headers, **framing}.items()]
            )
        except (h11.LocalProtocolError, UnicodeError) as error:
            raise Invalid(f"This request cannot be passed on: {error}.") from error
        request = self._http.send(head) + body
        with suppress(ConnectionError):  # the node has hung up, and said why before it did
            async with asyncio.timeout(self._patience):
                await _run(self._socket.send_bytes(DATA + request))
        while not isinstance(reply := await self._next(), h11.Response):
            pass
        return reply

    async def body(self) -> AsyncIterator[bytes]:
        while isinstance(event := await self._next(), h11.Data):
            yield bytes(event.data)

    async def _next(self) -> object:
        try:
            while (event := self._http.next_event()) is h11.NEED_DATA:
                self._http.receive_data(await self._receive())
        except h11.RemoteProtocolError as error:
            raise ClusterError("The pod's reply is incomplete, or is not HTTP.") from error
        return event

    async def _receive(self) -> bytes:
        """Empty at the end."""
        if time.monotonic() > self._deadline:
            raise TimeoutError
        async with asyncio.timeout(self._patience):
            while (message := await _run(self._socket.receive())).type is aiohttp.WSMsgType.BINARY:
                channel, content = message.data[:1], message.data[1:]
                if channel not in self._greeted:
                    self._greeted.add(channel)
                elif channel == ERRORS:
                    raise NotListening(f"The node says: {content.decode(errors='replace')}")
                elif content:
                    return content
        return b""


@asynccontextmanager
async def tunnel(port: Port, *, patience: float, limit: float) -> AsyncIterator[Exchange]:
    """`patience` bounds each silence, and `limit` the whole. Past 100 at once, tunnels wait."""
    socket = await _run(_connect(port, patience))
    try:
        yield Exchange(socket, patience, limit)
    finally:
        asyncio.run_coroutine_threadsafe(socket.close(), _loop())


async def _connect(port: Port, patience: float) -> aiohttp.ClientWebSocketResponse:
    path = PODS.path(port.namespace, port.pod_name, "portforward") + f"?ports={port.number}"
    return await streams.web_socket(_session(), path, PROTOCOL, patience=patience)


async def _run(step: Coroutine[Any, Any, T]) -> T:
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(step, _loop()))


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """Not the web server's: when a peer hangs up, uvloop drops what a slow reader has not read."""
    loop = asyncio.SelectorEventLoop()
    threading.Thread(target=loop.run_forever, name="tunnels", daemon=True).start()
    return loop


@cache
def _session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(raise_for_status=streams.check)
