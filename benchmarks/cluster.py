"""What GPUDeck is measured on: a real API server and Prometheus, and one kubelet for all nodes."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks import loading
from benchmarks.exporter import exposition
from benchmarks.fleet import Fleet
from benchmarks.kubelet import Kubelet
from cluster.errors import Unreachable
from cluster.gateway import Kubernetes
from cluster.resources import PODS
from jobs.kinds.pytorch import PYTORCH_JOBS
from launcher.supervisor import Supervisor
from sandbox.control_plane import ApiServer
from tests.support.exporter import scraping
from tests.support.waiting import eventually

SCRAPE_SECONDS = 30


@dataclass
class Cluster:
    kube: Kubernetes
    kubeconfig: Path
    prometheus: str
    kubelet: Kubelet


@contextmanager
def serving(fleet: Fleet, cache: Path | None, shared: Path | None) -> Iterator[Cluster]:
    with ExitStack() as cleanup:
        # etcd waits for the disk at each write, which would make loading the fleet take far longer.
        scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm")))
        scraper = scraping(exposition(fleet), scratch / "prometheus", SCRAPE_SECONDS)
        prometheus = cleanup.enter_context(scraper)
        supervisor = cleanup.enter_context(Supervisor())
        api, kube = _start(supervisor, scratch / "cluster", fleet, cache)
        kubelet = Kubelet(supervisor, api.credentials)
        loading.install_crds(kube, shared)
        loading.point_nodes(fleet, kube, kubelet.port)
        for resource in (PODS, PYTORCH_JOBS):
            eventually(partial(_has_filled_its_cache, kube, resource.path()), 300)
        yield Cluster(kube, api.kubeconfig, prometheus, kubelet)


def _start(
    supervisor: Supervisor, folder: Path, fleet: Fleet, cache: Path | None
) -> tuple[ApiServer, Kubernetes]:
    kept = cache and cache / f"fleet-{fleet.seed}-{fleet.node_count}"
    if is_built := kept and kept.exists():
        shutil.copytree(kept, folder)
    api = ApiServer(supervisor, folder)
    api.start()
    kube = Kubernetes.from_kubeconfig(str(api.kubeconfig))
    if not is_built:
        loading.load(fleet, kube)
        if kept:
            api.stop()
            shutil.copytree(folder, kept, ignore=shutil.ignore_patterns("etcd:*"))
            api.start()
    return api, kube


def _has_filled_its_cache(kube: Kubernetes, path: str) -> bool:
    query = {"resourceVersion": "0", "fieldSelector": "metadata.name=-"}
    with suppress(Unreachable):  # it answers 429 until then
        return bool(kube.read("GET", path, query=query, patience=120))
    return False
