"""Kubeflow Trainer, and the JobSet controller that it runs on."""

import json

import pytest

from jobs.kinds.trainer import CLUSTER_RUNTIMES, JOB_SETS, TRAIN_JOBS
from tests.operators import journeys
from tests.operators.harness import configured
from tests.operators.journeys import TALKS, reaches, runs, says

pytestmark = pytest.mark.tier("operators")

JOBSET = configured(
    "jobset",
    "crds/jobset/*",
    [JOB_SETS],
    apiVersion="config.jobset.x-k8s.io/v1alpha1",
    internalCertManagement={"enable": False},
)
TRAINER = configured(
    "trainer",
    "crds/trainer/*",
    [TRAIN_JOBS],
    slot=1,
    apiVersion="config.trainer.kubeflow.org/v1alpha1",
    certManagement={"enable": False},
)
NODES = {"type": "trainjob", "runtime": "torch", "workers": 2, "gpuCount": 1}


def replicated(**container):
    pod = {"containers": [{"name": "node", "image": "a", **container}], "restartPolicy": "Never"}
    job = {
        "metadata": {"labels": {"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"}},
        "spec": {"backoffLimit": 0, "template": {"spec": pod}},
    }
    return {"replicatedJobs": [{"name": "node", "template": job}]}


@pytest.fixture(scope="module", autouse=True)
def operators(install, kube):
    with install(JOBSET), install(TRAINER):
        with_gpus = replicated(resources={"limits": {"nvidia.com/gpu": 4}})
        spec = {"mlPolicy": {"numNodes": 1, "torch": {}}, "template": {"spec": with_gpus}}
        kube.create(CLUSTER_RUNTIMES, CLUSTER_RUNTIMES.manifest({"name": "torch"}, spec=spec))
        yield


def test_a_job_succeeds(team):
    journeys.succeeds(team, **NODES)


def test_a_job_fails(team):
    journeys.fails(team, **NODES)


def test_a_job_is_suspended_resumed_and_deleted(team, kube):
    job = team.submit(command=TALKS, **NODES)

    runs(team, job, ["node-0", "node-1"], gpus=2)
    journeys.suspends_and_resumes(team, job, ["node-0", "node-1"], gpus=2)
    journeys.is_deleted(team, kube, job)


def test_a_job_that_asks_for_no_gpu_gets_and_sees_none_of_its_runtimes(team):
    command = f'echo "cards: $NVIDIA_VISIBLE_DEVICES"; {TALKS}'

    job = team.submit(type="trainjob", runtime="torch", command=command)

    runs(team, job, ["node-0"], gpus=0)
    says(team, job, "cards: void")


def test_an_imported_job_set_is_suspended_resumed_and_deleted(team, kube):
    body = JOB_SETS.manifest({"name": "a"}, spec=replicated(command=["sh", "-c", TALKS]))
    given = {"namespace": team.namespace, "text": json.dumps(body)}

    job = team.member.api.post("jobs/import/", json=given).raise_for_status().json()

    reaches(team, job, type="jobset", status="RUNNING")
    journeys.suspends_and_resumes(team, job, ["node-0"], gpus=0)
    journeys.is_deleted(team, kube, job)
