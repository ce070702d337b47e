"""Jobs end and others take their cards, as an operator and the kubelets would report it."""

import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from random import Random
from time import monotonic

from benchmarks.fleet import Fleet, FleetJob, job_manifest, pod_name, pod_status
from benchmarks.loading import load_job
from cluster.gateway import Kubernetes
from cluster.resources import PODS
from jobs.kinds.pytorch import PYTORCH_JOBS

SECONDS_BETWEEN = 1
FAILING_SHARE = 0.15


class Turnover:
    """Keeps `fleet` true, so that totals can be checked afterwards."""

    def __init__(self, fleet: Fleet, kube: Kubernetes) -> None:
        running = [job for job in fleet.jobs if job.status == "RUNNING"]
        self.lasting = running[::2]  # these are left alone, for pages to show
        self.ended = 0
        self.passing = deque(running[1::2])
        self._fleet, self._kube, self._chance = fleet, kube, Random(fleet.seed)
        self._going = threading.Lock()

    @property
    def is_going(self) -> bool:
        return self._going.locked()

    @contextmanager
    def going(self) -> Iterator[None]:
        """May be nested."""
        if not self._going.acquire(blocking=False):
            yield
            return
        enough = threading.Event()
        with ThreadPoolExecutor(1) as thread:
            work = thread.submit(self._turn_until, enough)
            try:
                yield
            finally:
                enough.set()
                self._going.release()
        work.result()

    def add(self, job: FleetJob, annotations: dict[str, str] | None = None) -> None:
        load_job(self._kube, job, annotations)
        report_status(self._kube, job)
        self._fleet.jobs.append(job)

    def _turn_until(self, enough: threading.Event) -> None:
        due = monotonic()
        while not enough.wait((due := due + SECONDS_BETWEEN) - monotonic()):
            job = self.passing.popleft()
            name = f"{job.name.rpartition('-')[0]}-{len(self._fleet.jobs)}"
            successor = replace(job, name=name, started=datetime.now(UTC) - timedelta(hours=1))
            self._end(job)
            self.add(successor)
            self.passing.append(successor)
            self.ended += 1

    def _end(self, job: FleetJob) -> None:
        job.status = "FAILED" if self._chance.random() < FAILING_SHARE else "SUCCEEDED"
        for rank in range(len(job.nodes)):
            changes = {"status": pod_status(job)}
            self._kube.patch(PODS, job.namespace, pod_name(job, rank), changes, "status")
        report_status(self._kube, job)


def report_status(kube: Kubernetes, job: FleetJob, message: str = "") -> None:
    status = job_manifest(job)["status"]
    status["conditions"][-1]["message"] = message
    kube.patch(PYTORCH_JOBS, job.namespace, job.name, {"status": status}, "status")
