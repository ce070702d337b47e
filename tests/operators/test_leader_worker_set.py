import pytest

from cluster.resources import PODS, Resource
from jobs.kinds.serving.distributed import LEADER_WORKER_SETS
from tests.operators import journeys
from tests.operators.harness import configured, patiently
from tests.operators.journeys import TALKS, act, reaches, says
from tests.support.services import update

pytestmark = pytest.mark.tier("operators")

LWS = configured(
    "lws",
    "crds/lws/*",
    [LEADER_WORKER_SETS, PODS],
    also_watches=[
        Resource("disaggregatedset.x-k8s.io", "v1", f"{kind.lower()}s", kind)
        for kind in ("DisaggregatedSet", "DisaggregatedSetRoleScaler")
    ],
    apiVersion="config.lws.x-k8s.io/v1alpha1",
    internalCertManagement={"enable": False},
)
SERVICE = {"type": "distributed-serving", "workers": 1, "gpuCount": 1, "restApiPort": 8000}


@pytest.fixture(scope="module", autouse=True)
def operator(install):
    with install(LWS):
        yield


def test_a_service_grows_and_is_suspended_resumed_and_deleted(team, kube):
    job = team.submit(command=f'echo "$ROLE of $WORLD_SIZE"; {TALKS}', **SERVICE)
    reaches(team, job, status="RUNNING", requestGPUs=2, allocatedGPUs=2)
    says(team, job, "master of 2")  # as Arena names the role

    update(team.member, job, replicas=2).raise_for_status()
    reaches(team, job, status="RUNNING", requestGPUs=4, allocatedGPUs=4)
    act(team, job, "suspend")
    reaches(team, job, status="SUSPENDED", allocatedGPUs=0)
    act(team, job, "resume")
    reaches(team, job, status="RUNNING", allocatedGPUs=4)
    journeys.is_deleted(team, kube, job)


def test_a_service_that_crashes_says_why(team):
    job = team.submit(command="echo broken; exit 3", **SERVICE)

    patiently(lambda: "code 3" in team.member.job(job)["reason"])
