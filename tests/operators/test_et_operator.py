"""It scales a job by running commands in its launcher, which the sandbox does not allow."""

import pytest

from tests.operators import journeys
from tests.operators.harness import Operator
from tests.operators.journeys import TALKS, runs

pytestmark = pytest.mark.tier("operators")


@pytest.fixture(scope="module", autouse=True)
def operator(install):
    with install(Operator("et-operator", ["crds/et-operator/*"], ["--metrics-addr=0"])):
        yield


@pytest.mark.parametrize("name", ["etjob", "deepspeedjob"])
def test_a_job_succeeds_and_its_workers_go(team, name):
    journeys.succeeds(team, type=name, workers=2, gpuCount=1)


def test_a_job_fails(team):
    journeys.fails(team, type="etjob", workers=2, gpuCount=1)


def test_a_job_runs_and_is_deleted(team, kube):
    job = team.submit(type="etjob", workers=2, gpuCount=1, command=TALKS)

    runs(team, job, ["launcher-0", "worker-0", "worker-1"], gpus=2)
    journeys.is_deleted(team, kube, job)
