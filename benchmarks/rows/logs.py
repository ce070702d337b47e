import subprocess
from collections.abc import Iterator
from functools import partial
from statistics import median

from websockets.sync.client import connect

from benchmarks.bench import Bench, Row, timed
from benchmarks.fleet import pod_name
from cluster.resources import NODES
from jobs.models import Job
from tests.support.logs import scripted_kubelet

LINES = 1_000_000
RUNS = 7
LINE = b"2027-01-02T07:00:00.%09dZ step %d loss=0.123456 lr=0.0003 tokens/s=123456\n"


def measure(bench: Bench) -> Iterator[Row]:
    """The kubelet answers from memory, so it slows neither reader. Each run fetches anew."""
    job = next(job for job in bench.fleet.jobs if job.status == "SUCCEEDED")
    pod, url = pod_name(job, 0), bench.stack.url
    job_id = Job.objects.get(namespace=job.namespace, name=job.name).pk
    address = f"{url.replace('http', 'ws')}/ws/jobs/{job_id}/logs/?pod={pod}"
    headers = {**bench.admin.cookie, "Origin": url}
    command = bench.kubectl_command("logs", "-f", "--timestamps", "-n", job.namespace, pod)

    def read_socket() -> None:
        with connect(address, additional_headers=headers, max_size=None) as socket:
            lines = 0
            while lines < LINES:
                lines += socket.recv(30, decode=False).count(b"\n") - 1  # the first is the header

    with scripted_kubelet(bench.stack) as (log, status):
        log.set(text=b"".join(LINE % (step, step) for step in range(LINES)), has_ended=True)
        bench.kube.patch(NODES, "", job.nodes[0], {"status": status}, "status")
        kubectl = partial(subprocess.run, command, stdout=subprocess.DEVNULL, check=True)
        _, *pairs = [(timed(read_socket), timed(kubectl)) for _ in range(RUNS + 1)]

    ours, peer = [first for first, _ in pairs], median(second for _, second in pairs)
    yield Row.within("Log of a million lines to a socket", ours, "`kubectl logs -f`", peer, 2)
