from types import SimpleNamespace

import pytest

from cluster.resources import NODES, PODS
from jobs.kinds.batch import JOBS
from jobs.logs.turns import OPT_OUT
from tests.support.logs import scripted_kubelet
from tests.support.objects import batch_job, names_in
from tests.support.waiting import eventually


@pytest.fixture
def apply(team, kube):
    """Creates a Job as kubectl would, and returns its JSON."""

    def create(command, pod=None, annotations=None, **spec):
        manifest = batch_job(team.namespace, "made", command, **spec)
        manifest["spec"]["template"]["spec"] |= pod or {}
        manifest["spec"]["template"].setdefault("metadata", {})["annotations"] = annotations
        kube.create(JOBS, manifest)
        return eventually(team.member.jobs)[0]

    return create


@pytest.fixture
def scripted(stack, team, kube, apply):
    """A running job on a node whose kubelet is the test's own, behind the real API server.

    Its log is saved only when the test says so.
    """
    with scripted_kubelet(stack) as (log, status):
        node = kube.create(NODES, NODES.manifest({"name": team.namespace}, status=status))
        try:
            job = apply("true", {"nodeName": team.namespace}, {OPT_OUT: "false"})
            (pod,) = eventually(lambda: names_in(kube, PODS, team.namespace))

            def report(phase, **state):
                main = {"name": "main", "state": state, "image": "", "imageID": ""}
                status = {"phase": phase, "containerStatuses": [main]}
                kube.patch(PODS, team.namespace, pod, {"status": status}, "status")

            def remove_pod():
                path = PODS.path(team.namespace, pod)
                kube.json("DELETE", path, body={"gracePeriodSeconds": 0})

            def allow_saving():
                changes = {"metadata": {"annotations": {OPT_OUT: "true"}}}
                kube.patch(PODS, team.namespace, pod, changes)

            report("Running", running={})
            team.member.wait_for(job, status="RUNNING")
            yield SimpleNamespace(
                job=job, log=log, report=report, remove_pod=remove_pod, allow_saving=allow_saving
            )
        finally:
            kube.delete(NODES, "", team.namespace, uid=node["metadata"]["uid"])
