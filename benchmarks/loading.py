"""Writes a fleet to a real API server."""

import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.fleet import NAMESPACES as FLEET_NAMESPACES
from benchmarks.fleet import Fleet, FleetJob, job_manifest, pod_manifest, pod_status
from cluster.gateway import Kubernetes
from cluster.resources import NAMESPACES, NODES, PODS, JsonObject, Resource
from jobs.kinds.pytorch import PYTORCH_JOBS
from launcher import loopback
from tests.support.crds import CRDS, minimal_crd, read_crd
from tests.support.waiting import eventually

SERVICE_ACCOUNTS = Resource("", "v1", "serviceaccounts", "ServiceAccount")
CONNECTIONS = 16


def load(fleet: Fleet, kube: Kubernetes) -> None:
    """Under a CRD that lets a job be created with its status, which spares a write for each."""
    kube.create(CRDS, minimal_crd(PYTORCH_JOBS))
    for name in FLEET_NAMESPACES:
        kube.create(NAMESPACES, NAMESPACES.manifest({"name": name}))
        account = SERVICE_ACCOUNTS.manifest({"name": "default", "namespace": name})
        kube.create(SERVICE_ACCOUNTS, account)
    _wait_for_crd(kube, PYTORCH_JOBS.name)
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        list(pool.map(partial(kube.create, NODES), fleet.node_manifests()))
        for done, _ in enumerate(pool.map(partial(load_job, kube), fleet.jobs), 1):
            if done % 1000 == 0:
                print(f"Created {done:,} of {len(fleet.jobs):,} jobs", file=sys.stderr)


def load_job(kube: Kubernetes, job: FleetJob, annotations: dict[str, str] | None = None) -> None:
    uid = kube.create(PYTORCH_JOBS, job_manifest(job))["metadata"]["uid"]
    for rank in range(len(job.nodes)):
        manifest = pod_manifest(job, uid, rank)
        manifest["metadata"]["annotations"] = annotations or {}
        pod = kube.create(PODS, manifest)
        pod["status"] |= pod_status(job)
        kube.read("PUT", PODS.path(job.namespace, pod["metadata"]["name"], "status"), body=pod)


def install_crds(kube: Kubernetes, shared: Path | None) -> None:
    """The one for PyTorchJobs takes the place of that which the fleet was loaded under."""
    crds = map(read_crd, sorted(shared.glob("crds/*/*.yaml.gz"))) if shared else [_with_status()]
    names = []
    for crd in crds:
        names.append(name := crd["metadata"]["name"])
        if name == PYTORCH_JOBS.name:
            kube.patch(CRDS, "", name, {"spec": crd["spec"]})
        else:
            kube.read("POST", CRDS.path(), body=crd, patience=120)
    for name in names:
        _wait_for_crd(kube, name)


def point_nodes(fleet: Fleet, kube: Kubernetes, kubelet_port: int) -> None:
    status = {
        "addresses": [{"type": "InternalIP", "address": loopback.HOST}],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": kubelet_port}},
    }
    point = partial(kube.patch, NODES, "", changes={"status": status}, part="status")
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        list(pool.map(point, fleet.nodes))


def _with_status() -> JsonObject:
    crd = minimal_crd(PYTORCH_JOBS)
    crd["spec"]["versions"][0]["subresources"] = {"status": {}}
    return crd


def _wait_for_crd(kube: Kubernetes, name: str) -> None:
    eventually(lambda: b'"type":"Established"' in kube.read("GET", CRDS.path("", name)), 120)
