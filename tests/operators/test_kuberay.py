"""With no Ray in the sandbox, a job gets its cluster but cannot be handed to it."""

import pytest

from cluster.resources import PODS
from tests.operators import journeys
from tests.operators.harness import Operator, patiently
from tests.operators.journeys import act, reaches
from tests.support.objects import names_in

pytestmark = pytest.mark.tier("operators")

KUBERAY = Operator(
    "kuberay-operator",
    ["crds/kuberay/*"],
    [
        *("--metrics-addr=0", "--health-probe-bind-address=127.0.0.1:8081"),
        "--enable-leader-election=false",
    ],
    health="http://127.0.0.1:8081/readyz",
)
RAY = {"type": "rayjob", "workers": 2, "gpuCount": 1, "command": "python job.py"}


@pytest.fixture(scope="module", autouse=True)
def operator(install):
    with install(KUBERAY):
        yield


def has_its_cluster(team, job):
    reaches(team, job, status="RUNNING", requestGPUs=2, allocatedGPUs=2)
    patiently(lambda: len(journeys.members(team.member.job(job))) == 4)


def test_a_job_is_suspended_resumed_and_deleted(team, kube):
    job = team.submit(**RAY)
    has_its_cluster(team, job)
    assert journeys.members(team.member.job(job))[:2] == ["submitter-0", "head-0"]

    act(team, job, "suspend")
    reaches(team, job, status="SUSPENDED", allocatedGPUs=0)
    act(team, job, "resume")
    has_its_cluster(team, job)

    team.member.api.delete(f"jobs/{job['id']}/").raise_for_status()
    patiently(lambda: not names_in(kube, PODS, team.namespace))


def test_a_job_fails_at_its_time_limit_and_its_cluster_goes(team):
    job = team.submit(activeDeadlineSeconds=20, **RAY)

    reaches(team, job, status="FAILED", allocatedGPUs=0)
