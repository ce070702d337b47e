"""Private networks. Pods that share a subdomain share one; none can reach the host's."""

import asyncio
import hashlib
import os
import re
import socket
import struct
import subprocess
import sys
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

NOBODY = 65534


class ConfinementError(Exception):
    """Commands cannot be confined on this machine."""


def loopback_address(name: str) -> str:
    """An address that follows from the name, so that a rank resolves before its pod exists."""
    first, second, third = hashlib.sha256(name.encode()).digest()[:3]
    return f"127.{1 + first % 254}.{second}.{1 + third % 254}"


class Network:
    """A user and a network namespace, which containers enter."""

    def __init__(self, name: str, namespace: str, subdomain: str) -> None:
        self.name = name
        self.members: set[str] = set()
        self._host_name = re.compile(
            rf"([^.]+)\.{subdomain}(\.{namespace}(\.svc(\.cluster\.local)?)?)?", re.IGNORECASE
        )
        self._holder: subprocess.Popen[str] | None = None
        self._opening = asyncio.Lock()

    def address(self, host: str) -> str:
        return loopback_address(f"{self.name}/{host.lower()}")

    async def enter_command(self) -> list[str]:
        """The words that run a program in this network, as its root."""
        async with self._opening:
            if not self._holder:
                await asyncio.to_thread(self._open)
                asyncio.get_running_loop().add_reader(self._name_server, self._answer)
        assert self._holder
        identity = [] if os.geteuid() == 0 else ["--preserve-credentials"]
        return ["nsenter", f"--target={self._holder.pid}", "--user", "--net", *identity]

    def close(self) -> None:
        if self._holder:
            asyncio.get_running_loop().remove_reader(self._name_server)
            self._name_server.close()
            self._channel.close()
            self._holder.kill()
            self._holder.communicate()
            self._holder = None

    async def connect(
        self, address: str, port: int
    ) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        if not self._holder:
            raise ConnectionRefusedError
        self._channel.send(b".")
        with self._receive_socket() as inside:
            await asyncio.get_running_loop().sock_connect(inside, (address, port))
            return await asyncio.open_connection(sock=inside.dup())

    async def relay(self, address: str, port: int) -> asyncio.Server:
        """Passes this user's connections to the address on the host into the network."""
        return await asyncio.start_server(partial(self._relay, address, port), address, port)

    def _open(self) -> None:
        self._channel, theirs = socket.socketpair()
        with theirs:
            holder = subprocess.Popen(
                [sys.executable, "-I", "-S", Path(__file__).with_name("network_holder.py")],
                stdin=theirs.fileno(),
                stderr=subprocess.PIPE,
                text=True,
            )
        try:
            self._name_server = self._receive_socket()
            _map_users(Path(f"/proc/{holder.pid}"))
        except OSError as error:
            self._channel.close()
            raise ConfinementError(holder.communicate()[1].strip() or error) from error
        self._holder = holder

    def _receive_socket(self) -> socket.socket:
        descriptors = socket.recv_fds(self._channel, 1, 1)[1]
        if not descriptors:
            raise ConnectionError("The network has ended.")
        received = socket.socket(fileno=descriptors[0])
        received.setblocking(False)
        return received

    def _answer(self) -> None:
        """Answers one DNS query."""
        with suppress(OSError, IndexError, ValueError):
            query, client = self._name_server.recvfrom(512)
            labels, end = [], 12
            while length := query[end]:
                labels.append(query[end + 1 : end + 1 + length].decode())
                end += 1 + length
            known = self._host_name.fullmatch(".".join(labels))
            answer = b""
            if known and query[end + 1 : end + 3] == b"\0\1":  # an IPv4 address is asked for
                address = socket.inet_aton(self.address(known[1]))
                answer = struct.pack("!HHHIH", 0xC00C, 1, 1, 30, 4) + address
            header = struct.pack("!5H", 0x8580 if known else 0x8583, 1, bool(answer), 0, 0)
            self._name_server.sendto(query[:2] + header + query[12 : end + 5] + answer, client)

    async def _relay(
        self, address: str, port: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        with closing(writer), suppress(OSError):
            if not _is_ours(*writer.get_extra_info("peername")):
                return
            pod_reader, pod_writer = await self.connect(address, port)
            with closing(pod_writer):
                await asyncio.gather(_copy(reader, pod_writer), _copy(pod_reader, writer))


def _map_users(process: Path) -> None:
    if os.geteuid() == 0:
        # Root inside is nobody outside. The host's users are mapped too, so that bubblewrap can
        # reach the folders that it mounts before it gives up its capabilities.
        users = groups = f"0 {NOBODY} 1\n1 0 {NOBODY}"
    else:
        users, groups = f"0 {os.geteuid()} 1", f"0 {os.getegid()} 1"
        (process / "setgroups").write_text("deny")
    (process / "uid_map").write_text(users)
    (process / "gid_map").write_text(groups)


def _is_ours(address: str, port: int) -> bool:
    """Whether this user owns the local end of a connection."""
    local = f"{int.from_bytes(socket.inet_aton(address), sys.byteorder):08X}:{port:04X}"
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    return {int(row[7]) for row in rows if row[1] == local and row[9] != "0"} == {os.geteuid()}


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while data := await reader.read(2**16):
        writer.write(data)
        await writer.drain()
    writer.write_eof()
