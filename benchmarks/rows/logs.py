import subprocess
from collections.abc import Iterator
from functools import partial

from websockets.sync.client import connect

from benchmarks.bench import Bench
from benchmarks.fleet import FleetJob, pod_name
from benchmarks.kubelet import USUAL, Script
from benchmarks.report import Row
from benchmarks.timing import Peer, in_turns, timed
from cluster.models import Pod
from jobs.logs.turns import OPT_OUT
from tests.support.waiting import eventually

LINES = 1_000_000
RUNS = 5


def measure(bench: Bench) -> Iterator[Row]:
    """The kubelet answers from memory, so it slows neither reader. Each run fetches anew."""
    job = _talkative_job(bench)
    pod, url = pod_name(job, 0), bench.stack.url
    ended = Pod.objects.filter(name=pod, phase="Succeeded").exclude(job_id=None)
    job_id = eventually(ended.first).job_id
    address = f"{url.replace('http', 'ws')}/ws/jobs/{job_id}/logs/?pod={pod}"
    headers = {**bench.admin.cookie, "Origin": url}

    def read_socket() -> None:
        with connect(address, additional_headers=headers, max_size=None) as socket:
            lines = 0
            while lines < LINES:
                lines += socket.recv(30, decode=False).count(b"\n") - 1  # the first is the header

    command = bench.peers.kubectl_command("logs", "-f", "--timestamps", "-n", job.namespace, pod)
    kubectl = partial(subprocess.run, command, stdout=subprocess.DEVNULL, check=True)
    peer = Peer("`kubectl logs -f`", partial(timed, kubectl), RUNS)
    ours, [theirs] = in_turns(timed, [read_socket] * (RUNS + 1), peer)
    yield Row.within("Log of a million lines to a socket", ours, peer.name, theirs, 2)


def _talkative_job(bench: Bench) -> FleetJob:
    """Its log is not saved, so that it comes from the node, as kubectl's does."""
    job = bench.fleet.small_job("talkative", "SUCCEEDED")
    bench.cluster.kubelet.script(pod_name(job, 0), Script(USUAL.start, 1000, LINES))
    bench.turnover.add(job, {OPT_OUT: "false"})
    return job
