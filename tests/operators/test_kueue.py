import pytest

from cluster.resources import PODS, Resource
from jobs.kinds.batch import JOBS
from jobs.kinds.pytorch import PYTORCH_JOBS
from jobs.kinds.tensorboard import DEPLOYMENTS
from tests.operators import journeys
from tests.operators.harness import configured, patiently
from tests.operators.journeys import TALKS, act, reaches, runs
from tests.operators.test_training_operator import TRAINING_OPERATOR
from tests.support.quotas import set_quota

pytestmark = pytest.mark.tier("operators")

FLAVORS, CLUSTER_QUEUES, LOCAL_QUEUES, WORKLOADS = (
    Resource("kueue.x-k8s.io", "v1beta2", f"{kind.lower()}s", kind)
    for kind in ("ResourceFlavor", "ClusterQueue", "LocalQueue", "Workload")
)
KUEUE = configured(
    "kueue",
    "crds/kueue/*",
    [JOBS, PYTORCH_JOBS, DEPLOYMENTS, PODS, WORKLOADS],
    arguments=["--feature-gates=VisibilityOnDemand=false"],
    apiVersion="config.kueue.x-k8s.io/v1beta2",
    internalCertManagement={"enable": False},
    integrations={"frameworks": ["batch/job", "kubeflow.org/pytorchjob", "deployment", "pod"]},
)
PODS_OF = {"job": ["worker-0", "worker-1"], "pytorchjob": ["master-0", "worker-0"]}
each_type = pytest.mark.parametrize("name", PODS_OF)


@pytest.fixture(scope="module", autouse=True)
def operators(install, kube):
    with install(TRAINING_OPERATOR), install(KUEUE):
        kube.create(FLAVORS, FLAVORS.manifest({"name": "any"}))
        yield


@pytest.fixture(autouse=True)
def queue_of_two_gpus(team, kube):
    amounts = {"nvidia.com/gpu": 2, "cpu": 100, "memory": "1Ti"}
    quotas = [{"name": name, "nominalQuota": amount} for name, amount in amounts.items()]
    group = {"coveredResources": list(amounts), "flavors": [{"name": "any", "resources": quotas}]}
    spec = {"namespaceSelector": {}, "resourceGroups": [group]}
    kube.create(CLUSTER_QUEUES, CLUSTER_QUEUES.manifest({"name": team.namespace}, spec=spec))
    local = {"name": "main", "namespace": team.namespace}
    kube.create(LOCAL_QUEUES, LOCAL_QUEUES.manifest(local, spec={"clusterQueue": team.namespace}))
    set_quota(team, kueueQueue="main")


def waits_for_quota(team, job):
    def gives_kueues_reason():
        found = team.member.job(job)
        assert (found["status"], "quota" in found["reason"]) == ("QUEUING", True), found["reason"]
        return True

    patiently(gives_kueues_reason)


@each_type
def test_a_job_succeeds(team, name):
    journeys.succeeds(team, type=name, workers=2, gpuCount=1)


@each_type
def test_a_job_fails(team, name):
    journeys.fails(team, type=name, workers=2, gpuCount=1)


@each_type
def test_jobs_take_turns_as_they_are_suspended_and_deleted(team, name):
    spec = {"type": name, "workers": 2, "gpuCount": 1, "command": TALKS}
    first = team.submit(**spec)
    runs(team, first, PODS_OF[name], gpus=2)
    second = team.submit(**spec)
    waits_for_quota(team, second)

    act(team, first, "suspend")
    reaches(team, first, status="SUSPENDED", allocatedGPUs=0)
    runs(team, second, PODS_OF[name], gpus=2)

    act(team, first, "resume")
    waits_for_quota(team, first)
    team.member.api.delete(f"jobs/{second['id']}/").raise_for_status()
    runs(team, first, PODS_OF[name], gpus=2)


def test_a_queue_that_does_not_exist_is_named(team):
    set_quota(team, kueueQueue="misspelt")

    job = team.submit(gpuCount=1)

    patiently(lambda: "misspelt doesn't exist" in team.member.job(job)["reason"])


def test_a_service_waits_its_turn_too(team):
    holder = team.submit(gpuCount=2, command=TALKS)
    runs(team, holder, ["worker-0"], gpus=2)
    service = team.submit(type="custom-serving", gpuCount=1, restApiPort=8000, command=TALKS)
    patiently(lambda: "Kueue" in team.member.job(service)["reason"])

    act(team, holder, "stop")

    reaches(team, service, status="RUNNING", allocatedGPUs=1)
    journeys.suspends_and_resumes(team, service, journeys.members(team.member.job(service)), 1)
