import json

import pytest

from jobs.kinds import BY_TYPE
from tests.operators import journeys
from tests.operators.harness import Operator
from tests.operators.journeys import TALKS, act, reaches, runs, says

pytestmark = pytest.mark.tier("operators")

TYPES = ("pytorchjob", "tfjob", "paddlejob", "xgboostjob", "jaxjob")
TRAINING_OPERATOR = Operator(
    "training-operator",
    ["crds/training-operator/*", "crds-alternate/training-operator/*"],
    ["--metrics-bind-address=0", "--health-probe-bind-address=127.0.0.1:8081"],
    health="http://127.0.0.1:8081/readyz",
    validates=[BY_TYPE[name].resources[0] for name in TYPES],
)
PODS_OF = {
    "pytorchjob": ["master-0", "worker-0"],
    "tfjob": ["worker-0", "worker-1"],
    "paddlejob": ["worker-0", "worker-1"],
    "mpijob": ["launcher-0", "worker-0", "worker-1"],
}
each_type = pytest.mark.parametrize("name", PODS_OF)


@pytest.fixture(scope="module", autouse=True)
def operator(install):
    with install(TRAINING_OPERATOR):
        yield


@each_type
def test_a_job_succeeds(team, name):
    journeys.succeeds(team, type=name, workers=2, gpuCount=1)


@each_type
def test_a_job_fails(team, name):
    journeys.fails(team, type=name, workers=2, gpuCount=1)


@each_type
def test_a_job_is_suspended_resumed_and_deleted(team, kube, name):
    job = team.submit(type=name, workers=2, gpuCount=1, command=TALKS)

    runs(team, job, PODS_OF[name], gpus=2)
    journeys.suspends_and_resumes(team, job, PODS_OF[name], gpus=2)
    journeys.is_deleted(team, kube, job)


def test_an_elastic_pytorch_job_grows_and_shrinks(team):
    bounds = {"minWorkers": 1, "maxWorkers": 3}
    command = f'echo "nodes $PET_NNODES"; {TALKS}'
    job = team.submit(type="pytorchjob", workers=2, gpuCount=1, command=command, **bounds)
    runs(team, job, ["worker-0", "worker-1"], gpus=2)
    says(team, job, "nodes 1:3")

    act(team, job, "scale", workers=3)
    runs(team, job, ["worker-0", "worker-1", "worker-2"], gpus=3)
    act(team, job, "scale", workers=1)
    runs(team, job, ["worker-0"], gpus=1)


@pytest.mark.parametrize("name", ["pytorchjob", "tfjob", "paddlejob"])
def test_one_failed_worker_frees_the_gpus_of_the_others(team, name):
    command = f"case $HOSTNAME in *-worker-1) exit 3; esac; {TALKS}"

    job = team.submit(type=name, workers=3, gpuCount=1, command=command)

    reaches(team, job, status="FAILED", allocatedGPUs=0)


def test_parameter_servers_go_when_the_chief_is_done(team):
    command = f'case $HOSTNAME in *-chief-0) sleep 5; echo "$TF_CONFIG"; exit; esac; {TALKS}'
    roles = {"chief": {"replicas": 1}, "ps": {"replicas": 1}}

    job = team.submit(type="tfjob", gpuCount=1, command=command, **roles)

    reaches(team, job, status="SUCCEEDED", allocatedGPUs=0)
    says(team, job, '"ps":')


def test_a_job_fails_after_its_retries(team):
    command = "sleep 3; echo broken; exit 3"

    job = team.submit(type="pytorchjob", retry=1, gpuCount=1, command=command)

    ended = reaches(team, job, status="FAILED", allocatedGPUs=0)
    assert ended["instances"][0]["restartCount"] > 1  # so the one retry ran to its end
    journeys.shows_why_it_failed(team, job)


def test_a_job_fails_at_its_time_limit(team):
    job = team.submit(type="pytorchjob", activeDeadlineSeconds=15, gpuCount=1, command=TALKS)

    ended = reaches(team, job, status="FAILED", allocatedGPUs=0)
    assert "time limit" in ended["diagnosis"]["summary"]


def importing(team, name, roles, container):
    kind = BY_TYPE[name]
    main = {"name": container, "image": "python:3", "command": ["echo", "done"]}
    role = {"replicas": 1, "template": {"spec": {"containers": [main]}}}
    body = kind.resources[0].manifest(
        {"name": "imported"}, spec={kind.replica_specs: dict.fromkeys(roles, role)}
    )
    given = {"namespace": team.namespace, "text": json.dumps(body)}
    return team.member.api.post("jobs/import/", json=given)


@pytest.mark.parametrize(
    ("name", "roles", "container"),
    [("xgboostjob", ["Master", "Worker"], "xgboost"), ("jaxjob", ["Worker"], "jax")],
)
def test_an_imported_job_succeeds(team, name, roles, container):
    job = importing(team, name, roles, container).raise_for_status().json()

    reaches(team, job, status="SUCCEEDED")
    says(team, job, "done")


def test_the_webhooks_refusal_is_passed_on_and_leaves_nothing(team):
    reply = importing(team, "pytorchjob", ["Master"], "misnamed")

    assert reply.is_client_error
    assert "must have at least one container with name pytorch" in reply.text
    assert team.member.jobs(namespace=team.namespace) == []
