"""Runs a command inside bubblewrap, with the host's system programs and nothing else of it."""

import asyncio
import json
import os
import posixpath
import re
import shutil
import signal
import socket
import stat
import sys
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from sandbox.simulator.logs import Log
from sandbox.simulator.network import ConfinementError, Network
from sandbox.simulator.volumes import Volume

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
SYSTEM_FILES = ["/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache"]
TOOLS = "/.sandbox"
SCRATCH_BYTES = str(2**30)


class StartError(Exception):
    """The command was not executed."""


@dataclass
class Mount:
    volume: Volume
    path: str
    sub_path: str
    read_only: bool
    shared: bool  # whether another running container could write to the volume

    def __post_init__(self) -> None:
        self.path = posixpath.normpath("/" + self.path.lstrip("/"))
        if self.path == "/" or any(map(PurePosixPath(self.path).is_relative_to, SYSTEM_FILES)):
            raise StartError(f"The sandbox has the host's system programs at {self.path}.")


@dataclass
class Cell:
    """What a command sees around it."""

    bubblewrap: str
    network: Network
    host_names: list[str]  # the short one first
    etc: Path
    image: Path | None = None  # programs that go before the system's

    def write_etc(self) -> None:
        address = self.network.address(self.host_names[0])
        self.etc.mkdir(exist_ok=True)
        for name, text in {
            "hosts": f"127.0.0.1 localhost\n{address} {' '.join(reversed(self.host_names))}",
            "resolv.conf": "nameserver 127.0.0.1",
            "nsswitch.conf": "hosts: files dns",
            "passwd": "root:x:0:0:root:/root:/bin/sh",
            "group": "root:x:0:",
        }.items():
            (self.etc / name).write_text(text + "\n")


class Process:
    """One run of a container's command."""

    def __init__(self, log: Log) -> None:
        self.log = log

    async def start(
        self, cell: Cell, mounts: list[Mount], command: list[str], env: dict[str, str], folder: str
    ) -> None:
        path = f"{cell.image / 'bin' if cell.image else TOOLS}:{SYSTEM_PATH}"
        defaults = {"PATH": path, "HOME": "/root", "LANG": "C.UTF-8"}
        env = defaults | {"HOSTNAME": cell.host_names[0]} | env
        request = json.dumps({"command": command, "env": env, "folder": folder}) + "\n"
        ours, theirs = socket.socketpair()
        reader, writer = await asyncio.open_connection(sock=ours)
        with closing(writer):
            with theirs:
                await self._spawn(cell, mounts, theirs.fileno())
            writer.write(request.encode())
            reply = b""
            with suppress(ConnectionError):
                reply = await reader.read()
        if reply == b".":
            self._pid = json.loads(self._info)["child-pid"]
            return
        await self.wait()
        if not reply:
            raise ConfinementError("bubblewrap failed; its message is in the log")
        raise StartError(f"unable to start container process: {reply[1:].decode()}")

    async def wait(self) -> int:
        status = await self._process.wait()
        await self._recording
        return status if status >= 0 else 128 - status

    def signal(self, number: signal.Signals) -> None:
        if self._process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self._pid, number)

    def read_number(self, name: str) -> float | None:
        """A number that the command wrote to a file in its /tmp."""
        with suppress(OSError, ValueError), ExitStack() as stack:
            flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
            descriptor = os.open(f"/proc/{self._pid}/root/tmp/{name}", flags)
            stack.callback(os.close, descriptor)
            return float(os.read(descriptor, 32))
        return None

    def memory(self) -> int:
        """The bytes that its processes hold, with those that they share counted once."""
        kibibytes = 0
        with suppress(OSError):
            for process in Path(f"/proc/{self._pid}/root/proc").glob("[0-9]*"):
                with suppress(OSError):
                    usage = (process / "smaps_rollup").read_text()
                    kibibytes += sum(map(int, re.findall(r"Pss_(?:Anon|Shmem): +(\d+)", usage)))
        return kibibytes * 1024

    async def _spawn(self, cell: Cell, mounts: list[Mount], channel: int) -> None:
        enter = await cell.network.enter_command()
        with ExitStack() as stack:
            try:
                volume_options, descriptors = _volume_options(mounts, stack)
            except OSError as error:
                raise StartError(f"failed to mount a volume: {error}") from error
            info, info_end = await _pipe(stack)
            output, output_end = await _pipe(stack)
            os.fchmod(output_end, 0o666)  # Commands reopen it as /dev/stdout.
            try:
                self._process = await asyncio.create_subprocess_exec(
                    *(*enter, cell.bubblewrap, "--info-fd", str(info_end)),
                    *_options(cell, volume_options),
                    *(f"{TOOLS}/python", "-I", "-S", f"{TOOLS}/entrypoint.py", str(channel)),
                    env={"PATH": os.getenv("PATH", SYSTEM_PATH)},
                    stdin=asyncio.subprocess.DEVNULL,
                    stdout=output_end,
                    stderr=output_end,
                    pass_fds=[channel, info_end, *descriptors],
                )
            except OSError as error:
                raise ConfinementError(error) from error
        self._recording = asyncio.create_task(self.log.record(output))
        self._info = await info.read()


async def _pipe(stack: ExitStack) -> tuple[asyncio.StreamReader, int]:
    """A reader, and the other end for a child to inherit."""
    ours, theirs = os.pipe()
    stack.callback(os.close, theirs)
    reader = asyncio.StreamReader()
    await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(reader), os.fdopen(ours, "rb")
    )
    return reader, theirs


def _options(cell: Cell, volume_options: list[str]) -> list[str]:
    python, python_files = _python()
    options = [
        *("--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"),
        *("--die-with-parent", "--new-session", "--clearenv", "--cap-drop", "ALL"),
        *("--hostname", cell.host_names[0], "--chdir", "/", "--dir", "/root"),
        *("--size", SCRATCH_BYTES, "--perms", "1777", "--tmpfs", "/tmp"),
        *("--symlink", python, f"{TOOLS}/python", "--symlink", python, f"{TOOLS}/python3"),
        *("--ro-bind", str(Path(__file__).with_name("entrypoint.py")), f"{TOOLS}/entrypoint.py"),
    ]
    for path in SYSTEM_FILES + python_files:
        options += ["--ro-bind-try", path, path]
    if cell.image:  # at the same path, which its scripts name
        options += ["--ro-bind", str(cell.image), str(cell.image)]
    for file in cell.etc.iterdir():
        options += ["--ro-bind", str(file), f"/etc/{file.name}"]
    # Volumes go first: through /proc, a mount point could be placed outside the container.
    return [
        *(*options, *volume_options, "--proc", "/proc", "--dev", "/dev"),
        *("--size", SCRATCH_BYTES, "--tmpfs", "/dev/shm"),
    ]


def _python() -> tuple[str, list[str]]:
    """The system's Python, or else ours, with the files that it needs besides."""
    system = shutil.which("python3", path=SYSTEM_PATH)
    if system and Path(system).resolve().is_relative_to("/usr"):
        return system, []
    ours = str(Path(sys.executable).resolve())
    return ours, [ours, f"{sys.base_prefix}/{sys.platlibdir}"]


def _volume_options(mounts: list[Mount], stack: ExitStack) -> tuple[list[str], list[int]]:
    options: list[str] = []
    descriptors = []
    mounts = sorted(mounts, key=lambda mount: PurePosixPath(mount.path))
    for index, mount in enumerate(mounts):
        descriptors.append(mount.volume.open(mount.sub_path))
        stack.callback(os.close, descriptors[-1])
        # A mount point inside another volume must not be a link either, or be made one meanwhile.
        for outer in mounts[:index]:
            if PurePosixPath(mount.path).is_relative_to(outer.path):
                if outer.shared:
                    raise OSError(f"{mount.path} is inside a volume that other containers write to")
                inside = PurePosixPath(outer.sub_path, posixpath.relpath(mount.path, outer.path))
                is_folder = stat.S_ISDIR(os.fstat(descriptors[-1]).st_mode)
                os.close(outer.volume.open(str(inside), folder=is_folder))
        option = "--ro-bind-fd" if mount.read_only or mount.volume.read_only else "--bind-fd"
        options += [option, str(descriptors[-1]), mount.path]
    return options, descriptors
