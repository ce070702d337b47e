"""Writes a fleet to a real API server."""

import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from benchmarks.fleet import NAMESPACES as FLEET_NAMESPACES
from benchmarks.fleet import Fleet, FleetJob, job_manifest, pod_manifest, pod_status
from cluster.gateway import Kubernetes
from cluster.resources import NAMESPACES, NODES, PODS, Resource
from jobs.kinds.pytorch import PYTORCH_JOBS
from tests.support.crds import CRDS, minimal_crd
from tests.support.waiting import eventually

SERVICE_ACCOUNTS = Resource("", "v1", "serviceaccounts", "ServiceAccount")
CONNECTIONS = 16


def load(fleet: Fleet, kube: Kubernetes) -> None:
    kube.create(CRDS, minimal_crd(PYTORCH_JOBS))
    for name in FLEET_NAMESPACES:
        kube.create(NAMESPACES, NAMESPACES.manifest({"name": name}))
        account = SERVICE_ACCOUNTS.manifest({"name": "default", "namespace": name})
        kube.create(SERVICE_ACCOUNTS, account)
    eventually(lambda: b"Established" in kube.read("GET", CRDS.path("", PYTORCH_JOBS.name)))
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        list(pool.map(partial(kube.create, NODES), fleet.node_manifests()))
        for done, _ in enumerate(pool.map(partial(_load_job, kube), fleet.jobs), 1):
            if done % 1000 == 0:
                print(f"Created {done:,} of {len(fleet.jobs):,} jobs", file=sys.stderr)


def _load_job(kube: Kubernetes, job: FleetJob) -> None:
    uid = kube.create(PYTORCH_JOBS, job_manifest(job))["metadata"]["uid"]
    for rank in range(len(job.nodes)):
        pod = kube.create(PODS, pod_manifest(job, uid, rank))
        pod["status"] |= pod_status(job)
        kube.read("PUT", PODS.path(job.namespace, pod["metadata"]["name"], "status"), body=pod)
