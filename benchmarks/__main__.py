"""Builds a fleet on a real API server, starts `gpudeck up` on it, and prints the speed table."""

import argparse
import os
import shutil
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from functools import partial
from importlib import import_module
from pathlib import Path

import django

from launcher.supervisor import Supervisor
from sandbox.control_plane import ApiServer
from tests.support.exporter import scraping
from tests.support.stack import running
from tests.support.waiting import eventually

# Modules of `benchmarks.rows`, each with `measure(bench)`. Those that change the fleet come last.
ROWS = [
    "mirror",
    "jobs",
    "nodes",
    "fit",
    "pages",
    "usage",
    "registry",
    "live",
    "logs",
    "churn",
    "history",
]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of: {' '.join(ROWS)}")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--nodes", type=int, default=1000, help="1000 is the reference fleet")
    parser.add_argument("--cache", type=Path, help="keep the built cluster here for later runs")
    parser.add_argument(
        "--stay", action="store_true", help="keep serving afterwards, to look around"
    )
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"no such row: {', '.join(unknown)}")

    with ExitStack() as cleanup:
        # etcd waits for the disk at each write, which would make loading the fleet take far longer.
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm")))
        data_dir = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        os.environ |= {
            "GPUDECK_DATA_DIR": str(data_dir),
            "DJANGO_SETTINGS_MODULE": "dashboard.settings",
        }
        django.setup()
        run(options, folder / "cluster", data_dir, cleanup)


def run(options: argparse.Namespace, folder: Path, data_dir: Path, cleanup: ExitStack) -> None:
    from benchmarks.bench import Bench
    from benchmarks.exporter import exposition
    from benchmarks.fleet import Fleet
    from benchmarks.loading import load
    from cluster.errors import Unreachable
    from cluster.gateway import Kubernetes

    fleet = Fleet(options.seed, options.nodes)
    kept = options.cache and options.cache / f"fleet-{options.seed}-{options.nodes}"
    if is_built := kept and kept.exists():
        shutil.copytree(kept, folder)
    api = ApiServer(cleanup.enter_context(Supervisor()), folder)
    api.start()
    kube = Kubernetes.from_kubeconfig(str(api.kubeconfig))
    if not is_built:
        load(fleet, kube)
        if kept:
            api.stop()
            shutil.copytree(folder, kept, ignore=shutil.ignore_patterns("etcd:*"))
            api.start()

    def has_filled_its_cache(path: str) -> bool:
        query = {"resourceVersion": "0", "fieldSelector": "metadata.name=-"}
        with suppress(Unreachable):  # it answers 429 until then
            return bool(kube.read("GET", path, query=query, patience=120))
        return False

    for path in ("/api/v1/pods", "/apis/kubeflow.org/v1/pytorchjobs"):
        eventually(partial(has_filled_its_cache, path), 120)

    prometheus = cleanup.enter_context(scraping(exposition(fleet), folder / "prometheus", 30))
    os.environ["GPUDECK_PROMETHEUS_URL"] = prometheus
    stack = cleanup.enter_context(running(data_dir, "--kubeconfig", api.kubeconfig, pace={}))
    cleanup.enter_context(stack.attached())
    bench = Bench(fleet, kube, stack, ready_at=time.time())

    print("| Work | GPUDeck | Peer | Result | Target | Met |\n|---|---|---|---|---|---|")
    for name in ROWS:
        if name in options.rows or not options.rows:
            for *cells, met in import_module(f"benchmarks.rows.{name}").measure(bench):
                print("|", " | ".join([*cells, "yes" if met else "**no**"]), "|", flush=True)
    if options.stay:
        print(f"Ready: {stack.ready_url}", file=sys.stderr)
        stack.process.wait()


if __name__ == "__main__":
    main()
