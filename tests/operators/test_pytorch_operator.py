"""The operator of 2018, for PyTorchJob v1alpha1."""

import pytest

from tests.operators import journeys
from tests.operators.harness import Operator
from tests.operators.journeys import TALKS, runs

pytestmark = pytest.mark.tier("operators")


@pytest.fixture(scope="module", autouse=True)
def operator(install):
    with install(Operator("pytorch-operator", ["crds-alternate/pytorch-operator/*"])):
        yield


def test_a_job_succeeds(team):
    journeys.succeeds(team, type="pytorchjob", workers=2, gpuCount=1)


def test_a_job_fails(team):
    journeys.fails(team, type="pytorchjob", workers=2, gpuCount=1)


def test_a_job_cannot_be_suspended_but_is_deleted(team, kube):
    job = team.submit(type="pytorchjob", workers=2, gpuCount=1, command=TALKS)
    runs(team, job, ["master-0", "worker-1"], gpus=2)

    assert team.member.api.post(f"jobs/{job['id']}/suspend/").status_code == 409
    journeys.is_deleted(team, kube, job)
