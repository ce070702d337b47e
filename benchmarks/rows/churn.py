import multiprocessing
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import cycle, takewhile
from pathlib import Path
from statistics import median
from typing import TypeVar

from benchmarks.bench import Bench
from benchmarks.fleet import FleetJob, pod_name, pod_status
from benchmarks.queries import varied
from benchmarks.report import Row, ms
from benchmarks.timing import timed
from cluster.gateway import Kubernetes
from cluster.models import Pod
from cluster.resources import PODS
from tests.support.waiting import eventually

SECONDS = 15
WRITERS = 4
LONGEST_LAG = 1

T = TypeVar("T")


def measure(bench: Bench) -> Iterator[Row]:
    pages = varied("/jobs/", bench.chance("churn"), 200)
    calm = median(bench.admin.times(pages))
    running = list(bench.turnover.passing)
    until = time.monotonic() + SECONDS

    # As threads, the writers would hold up the client that times the pages.
    with ProcessPoolExecutor(WRITERS, multiprocessing.get_context("fork")) as pool:
        write = partial(restart_pods, bench.cluster.kubeconfig, until)
        writing = pool.map(write, [running[start::WRITERS] for start in range(WRITERS)])
        busy = bench.admin.times(over_and_over(pages, until))
        written = list(writing)
    lag = timed(
        lambda: eventually(lambda: all(Pod.objects.filter(**w[-1]).exists() for w in written), 120)
    )

    rate = f"the API server, {sum(map(len, written)) / SECONDS:.0f} writes a second"
    yield Row(
        "Churn: the mirror's lag at the end", ms(lag), rate, "", "keeps up", lag < LONGEST_LAG
    )
    yield Row.within("Churn: job list page", busy, "the same when calm", calm, 3)


def restart_pods(kubeconfig: Path, until: float, jobs: list[FleetJob]) -> list[dict[str, str]]:
    kube, written = Kubernetes.from_kubeconfig(str(kubeconfig)), []
    for restarts, job in enumerate(over_and_over(jobs, until), 1):
        status = pod_status(job)
        status["containerStatuses"][0]["restartCount"] = restarts
        pod = kube.patch(PODS, job.namespace, pod_name(job, 0), {"status": status}, "status")
        metadata = pod["metadata"]
        written.append({"uid": metadata["uid"], "resource_version": metadata["resourceVersion"]})
    return written


def over_and_over(items: list[T], until: float) -> Iterator[T]:
    return takewhile(lambda _: time.monotonic() < until, cycle(items))
