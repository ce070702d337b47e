import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import httpx

from benchmarks.bench import Bench
from benchmarks.report import Row
from cluster.gateway import Kubernetes
from jobs.kinds.pytorch import PYTORCH_JOBS
from tests.support import fit_trials
from tests.support.crds import CRDS, minimal_crd
from tests.support.stack import running
from tests.support.waiting import eventually

FLEETS = 300
AT_A_TIME = 50


def measure(bench: Bench) -> Iterator[Row]:
    """In a sandbox of its own, since the reference fleet has no scheduler."""
    own_database = patch.dict(os.environ, DATABASE_URL="")
    with own_database, tempfile.TemporaryDirectory() as folder, running(Path(folder)) as stack:
        kube = Kubernetes.from_kubeconfig(stack.kubeconfig)
        kube.create(CRDS, minimal_crd(PYTORCH_JOBS))
        token = {"Authorization": f"Bearer {stack.run('token', 'admin').stdout.strip()}"}
        with httpx.Client(base_url=f"{stack.url}/api/v1/", headers=token, timeout=60) as api:
            probe = fit_trials.Trial(0, "default", is_single=True)
            eventually(lambda: probe.ask(api)["cause"] != "operator")
            single, several = _outcomes(api, kube, 0), _outcomes(api, kube, FLEETS)
    right, placed = sum(each.agrees for each in single), sum(each.is_placed for each in single)
    peer = f"kube-scheduler placed {placed}"
    work = f"Fit of one pod, {FLEETS} fleets"
    yield Row(work, f"{right} agree", peer, f"{right / FLEETS:.1%}", "all", right == FLEETS)
    promised = [each.is_placed for each in several if each.fit["verdict"] == "starts"]
    unsure = sum(each.fit["verdict"] == "unsure" for each in several)
    kept = sum(promised) / len(promised)
    yield Row(
        f"Fit of several pods, {FLEETS} fleets",
        f"{len(promised)} start now, {unsure} unsure, {sum(e.agrees for e in several)} agree",
        f"kube-scheduler placed {sum(each.is_placed for each in several)}",
        f"{kept:.1%} of “starts now” did",
        "99%",
        kept >= 0.99,
    )


def _outcomes(api: httpx.Client, kube: Kubernetes, first: int) -> list[fit_trials.Outcome]:
    rounds = (range(at, at + AT_A_TIME) for at in range(first, first + FLEETS, AT_A_TIME))
    return [
        outcome
        for seeds in rounds
        for outcome in fit_trials.run(api, kube, "default", seeds, is_single=not first)
    ]
