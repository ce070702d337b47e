"""What a pod can and cannot reach, and who can reach the sandbox."""

import asyncio
import os
import re
import shlex
import socket
import ssl
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psutil
import pytest
import redis

from cluster.resources import NODES
from sandbox.simulator.confinement import Cell, Process
from sandbox.simulator.logs import Log
from sandbox.simulator.network import ConfinementError, Network
from tests.support.processes import started_by
from tests.support.waiting import eventually

POD_ADDRESS = re.compile(r"127\.[1-9]")
RENDEZVOUS = """
import os, socket, time
if socket.gethostname() == "rank-0":
    print(socket.create_server(("", 29500)).accept()[0].recv(99).decode(), flush=True)
    time.sleep(600)
while (peer := socket.socket()).connect_ex((f"rank-0.{os.environ['JOB']}", 29500)):
    time.sleep(0.05)
peer.sendall(os.environ["JOB"].encode())
"""


def test_two_jobs_use_the_same_rendezvous_port_at_once(start_pod):
    def start_rank(job, rank):
        return start_pod(
            command=["python3", "-c", RENDEZVOUS],
            env=[{"name": "JOB", "value": job}],
            spec={"hostname": f"rank-{rank}", "subdomain": job},
        )

    masters = {job: start_rank(job, 0) for job in ("first", "second")}
    for job in masters:
        start_rank(job, 1)

    for job, master in masters.items():
        master.wait_for_output(job.encode())
        assert master.log().decode().split() == [job]


def test_any_rank_of_the_job_resolves_and_no_other_name(start_pod, team):
    names = ["job-4095.job", f"job-1.job.{team.namespace}.svc", "job-0.other"]
    script = f"for name in {' '.join(names)}; do getent hosts $name >/dev/null; echo $?; done"

    assert start_pod(script, spec={"subdomain": "job"}).output().split() == ["0", "0", "2"]


def test_a_pod_reads_no_file_in_the_home_or_data_folder(start_pod, stack):
    with tempfile.NamedTemporaryFile("w", dir=Path.home()) as file:
        os.fchmod(file.fileno(), 0o644)
        paths = shlex.join([file.name, stack.kubeconfig])
        pod = start_pod(
            f'for path in {paths}; do test -e "$path"; echo $?; done; ls -A /home-volume',
            volumeMounts=[{"name": "home", "mountPath": "/home-volume"}],
            spec={"volumes": [{"name": "home", "hostPath": {"path": str(Path.home())}}]},
        )

        assert pod.output().split() == ["1", "1"]


@pytest.mark.parametrize("kind", ["sub path", "mount point"])
def test_a_link_in_a_volume_does_not_lead_to_the_host(start_pod, tmp_path, kind):
    scratch = {"name": "a", "mountPath": "/a"}
    mount = {
        "sub path": {"name": "a", "mountPath": "/b", "subPath": "link/new"},
        "mount point": {"name": "b", "mountPath": "/a/link/new"},
    }[kind]
    link = {"name": "link", "image": "busybox", "command": ["ln", "-s", str(tmp_path), "/a/link"]}
    pod = start_pod(
        volumeMounts=[scratch, mount],
        spec={
            "volumes": [{"name": name, "emptyDir": {}} for name in "ab"],
            "initContainers": [{**link, "volumeMounts": [scratch]}],
        },
    )

    pod.wait("Failed")

    assert "failed to mount" in pod.container()["state"]["terminated"]["message"]
    assert list(tmp_path.iterdir()) == []


def test_no_volume_is_mounted_where_a_running_container_could_put_a_link(start_pod):
    scratch = {"name": "a", "mountPath": "/a"}
    sidecar = {"name": "side", "image": "busybox", "command": ["sleep", "600"]}
    pod = start_pod(
        volumeMounts=[scratch, {"name": "b", "mountPath": "/a/b"}],
        spec={
            "volumes": [{"name": name, "emptyDir": {}} for name in "ab"],
            "initContainers": [{**sidecar, "restartPolicy": "Always", "volumeMounts": [scratch]}],
        },
    )

    pod.wait("Failed")

    assert "other containers write to" in pod.container()["state"]["terminated"]["message"]


def test_a_pod_cannot_reach_a_listener_on_the_host(start_pod):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        connect = f"import socket; socket.create_connection({listener.getsockname()})"
        pod = start_pod(command=["python", "-c", connect])

        pod.wait("Failed")

        assert b"ConnectionRefusedError" in pod.log()


def test_a_command_has_no_capabilities_and_is_not_the_hosts_root(start_pod, stack):
    pod = start_pod("grep CapEff /proc/self/status; exec sleep 612")
    pod.wait_for_output(b"CapEff")

    def commands():
        return started_by(stack.process.pid, "^sleep 612$", recursive=True)

    assert int(pod.log().split()[1], 16) == 0
    assert 0 not in eventually(commands)[0].uids()


def test_without_bubblewrap_the_command_is_not_executed(tmp_path):
    async def run():
        with closing(Network("alone", "default", "")) as network:
            cell = Cell(str(tmp_path / "no-bwrap"), network, ["pod"], tmp_path / "etc")
            cell.write_etc()
            process = Process(Log(tmp_path / "log"))
            await process.start(cell, [], ["touch", str(tmp_path / "ran")], {}, "/")

    # On a thread, since a browser test may have left an event loop running on this one.
    with ThreadPoolExecutor() as threads, pytest.raises(ConfinementError):
        threads.submit(asyncio.run, run()).result()

    assert "no-bwrap" in (tmp_path / "log").read_text()
    assert not (tmp_path / "ran").exists()


def test_a_declared_port_is_relayed_from_the_pods_address(start_pod):
    pod = start_pod(
        "echo hello > index.html; exec python -u -m http.server 6006",
        workingDir="/site",
        ports=[{"containerPort": 6006}],
    )
    pod.wait_for_output(b"Serving")

    reply = httpx.get(f"http://{pod.read()['status']['podIP']}:6006/", trust_env=False)

    assert reply.text == "hello\n"


def test_everything_listens_on_loopback_and_asks_for_credentials(stack, kube):
    listeners = [
        connection.laddr
        for process in started_by(stack.process.pid)
        for connection in process.as_dict(["net_connections"])["net_connections"] or []
        if connection.status == psutil.CONN_LISTEN and not POD_ADDRESS.match(connection.laddr.ip)
    ]
    endpoints = kube.get(NODES, "", "cpu-01")["status"]["daemonEndpoints"]
    ports = {
        "web": urlsplit(stack.url).port,
        "api": urlsplit(kube.address).port,
        "nodes": endpoints["kubeletEndpoint"]["Port"],
        "prometheus": urlsplit(stack.environment["GPUDECK_PROMETHEUS_URL"]).port,
        "redis": urlsplit(stack.environment["REDIS_URL"]).port,
    }

    assert set(listeners) == {("127.0.0.1", port) for port in ports.values()}
    with httpx.Client(verify=False, trust_env=False) as stranger:
        assert stranger.get(f"{kube.address}/api/v1/pods").status_code == 401
        assert stranger.get(f"http://127.0.0.1:{ports['prometheus']}/metrics").status_code == 401
        with pytest.raises((httpx.TransportError, ssl.SSLError)):
            stranger.get(f"https://127.0.0.1:{ports['nodes']}/metrics")
    with pytest.raises(redis.AuthenticationError):
        redis.Redis(port=ports["redis"], retry=None).ping()
    assert (stack.data_dir / "sandbox").stat().st_mode & 0o077 == 0
    assert (stack.data_dir / "running.json").stat().st_mode & 0o077 == 0
