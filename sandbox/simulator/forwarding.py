"""Forwards a connection to a pod's port over a WebSocket, as a kubelet does."""

import asyncio
import struct
from collections.abc import Callable
from contextlib import closing, suppress

from aiohttp import web

from launcher.loopback import HOST
from sandbox.simulator.network import Network

DATA, ERRORS = b"\0", b"\1"


async def serve(
    find_network: Callable[[str, str], Network], request: web.Request
) -> web.WebSocketResponse:
    network = find_network(request.match_info["namespace"], request.match_info["pod"])
    socket = web.WebSocketResponse(protocols=["v4.channel.k8s.io"], max_msg_size=0)
    port = request.query.get("port", "")
    if not (socket.can_prepare(request) and port.isdecimal()):
        raise web.HTTPBadRequest(text="The sandbox forwards one port, and only over a WebSocket.")
    await socket.prepare(request)
    with suppress(ConnectionError):
        for channel in (DATA, ERRORS):
            await socket.send_bytes(channel + struct.pack("<H", int(port)))
        try:
            reader, writer = await network.connect(HOST, int(port))
        except OSError:
            message = f"error forwarding port {port}: connect: connection refused"
            await socket.send_bytes(ERRORS + message.encode())
            return socket
        with closing(writer):
            replying = asyncio.create_task(_reply(reader, socket))
            try:
                async for frame in socket:
                    writer.write(frame.data[1:])
                    await writer.drain()
            finally:
                replying.cancel()
    return socket


async def _reply(reader: asyncio.StreamReader, socket: web.WebSocketResponse) -> None:
    with suppress(ConnectionError):
        while data := await reader.read(2**15):
            await socket.send_bytes(DATA + data)
    await socket.close()
