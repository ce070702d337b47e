"""Keeps the node to a network and to cgroups of its own."""

import ctypes
import os
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

from tests.node.software import busybox
from tests.support.waiting import eventually

CLONE_NEWNET = 0x40000000
CGROUPS = Path("/sys/fs/cgroup")
NO_IPV6 = Path("/proc/sys/net/ipv6/conf/default/disable_ipv6")  # each network has its own
PREFIX = "gpudeck-node-"
LIMITS = {"memory.limit_in_bytes": 6 * 2**30, "pids.max": 4096}


def leave_the_network(bridge, address):
    """For good. All that this thread starts from now on has only loopback and the bridge."""
    assert ctypes.CDLL(None).unshare(CLONE_NEWNET) == 0, "The node tier needs root."
    # Each pod's link would get an IPv6 address, at which Chromium drops its waiting requests.
    if NO_IPV6.exists():
        NO_IPV6.write_text("1")
    for words in (
        "link set lo up",
        f"link add {bridge} type bridge",
        f"link set {bridge} address 02:00:00:00:00:01",  # or it changes as pods come and go
        f"address add {address} dev {bridge}",
        f"link set {bridge} up",
    ):
        subprocess.run([busybox(), "ip", *words.split()], check=True)


@contextmanager
def own_cgroups():
    """Yields a new cgroup in each hierarchy, by the hierarchy's name, inside this process's."""
    groups = {}
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, hierarchy, path = line.split(":", 2)
        if hierarchy:
            ours = CGROUPS / hierarchy.removeprefix("name=") / path[1:]
            groups[hierarchy] = ours / f"{PREFIX}{os.getpid()}"
    assert "memory" in groups, "The node tier needs cgroup v1."
    with ExitStack() as cleanup:
        for group in groups.values():
            for other in group.parent.glob(f"{PREFIX}*"):  # a run that was killed leaves its own
                if not psutil.pid_exists(int(other.name.removeprefix(PREFIX))):
                    _remove(other)
            group.mkdir()
            cleanup.callback(_remove, group)
            for name in ("cpuset.cpus", "cpuset.mems"):  # they start out empty
                if (group / name).exists():
                    (group / name).write_text((group.parent / name).read_text())
            for name, limit in LIMITS.items():
                if (group / name).exists():
                    (group / name).write_text(str(limit))
        yield groups


def _remove(group):
    for folder, _, _ in os.walk(group, topdown=False):
        eventually(lambda folder=folder: not Path(folder, "tasks").read_text())
        Path(folder).rmdir()
