import pytest

from tests.operators import journeys
from tests.operators.harness import Operator
from tests.operators.journeys import TALKS, runs, says

pytestmark = pytest.mark.tier("operators")

MPI_OPERATOR = Operator(
    "mpi-operator",
    ["crds/mpi-operator/*"],
    ["--lock-namespace=default"],
    health="http://127.0.0.1:8080/healthz",
)
PODS = ["launcher-0", "worker-0", "worker-1"]


@pytest.fixture(scope="module", autouse=True)
def operator(install):
    with install(MPI_OPERATOR):
        yield


@pytest.mark.parametrize("name", ["mpijob", "horovodjob"])
def test_a_job_succeeds_and_its_workers_go(team, name):
    journeys.succeeds(team, type=name, workers=2, gpuCount=1)


def test_a_job_fails_without_running_again(team):
    job = journeys.fails(team, type="mpijob", workers=2, gpuCount=1)

    roles = [each["role"] for each in team.member.job(job)["instances"]]
    assert roles.count("launcher") == 1


def test_a_job_is_suspended_resumed_and_deleted(team, kube):
    job = team.submit(
        type="mpijob", workers=2, gpuCount=2, command=f"cat /etc/mpi/hostfile; {TALKS}"
    )

    runs(team, job, PODS, gpus=4)
    says(team, job, "slots=2")
    journeys.suspends_and_resumes(team, job, PODS, gpus=4)
    journeys.is_deleted(team, kube, job)
