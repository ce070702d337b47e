import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, takewhile
from statistics import median
from typing import TypeVar

from benchmarks.bench import Bench
from benchmarks.fleet import FleetJob, pod_name, pod_status
from benchmarks.queries import varied
from benchmarks.report import Row, ms
from benchmarks.timing import timed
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

    def for_now(items: list[T]) -> Iterator[T]:
        return takewhile(lambda _: time.monotonic() < until, cycle(items))

    def restart_pods(jobs: list[FleetJob]) -> list[dict[str, str]]:
        written = []
        for restarts, job in enumerate(for_now(jobs), 1):
            status = pod_status(job)
            status["containerStatuses"][0]["restartCount"] = restarts
            pod = bench.cluster.kube.patch(
                PODS, job.namespace, pod_name(job, 0), {"status": status}, "status"
            )
            written.append(
                {
                    "uid": pod["metadata"]["uid"],
                    "resource_version": pod["metadata"]["resourceVersion"],
                }
            )
        return written

    with ThreadPoolExecutor(WRITERS) as pool:
        writing = pool.map(restart_pods, [running[start::WRITERS] for start in range(WRITERS)])
        busy = bench.admin.times(for_now(pages))
        written = list(writing)
    lag = timed(
        lambda: eventually(lambda: all(Pod.objects.filter(**w[-1]).exists() for w in written), 120)
    )

    rate = f"the API server, {sum(map(len, written)) / SECONDS:.0f} writes a second"
    yield Row(
        "Churn: the mirror's lag at the end", ms(lag), rate, "", "keeps up", lag < LONGEST_LAG
    )
    yield Row.within("Churn: job list page", busy, "the same when calm", calm, 3)
