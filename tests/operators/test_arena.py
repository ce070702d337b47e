"""Arena's own command line, on our jobs, and GPUDeck on Arena's."""

import json
import os
import shlex
import subprocess

import pytest

from cluster.resources import CONFIG_MAPS, SERVICES
from launcher import programs
from tests.jobs.importing.test_import import send
from tests.operators import journeys
from tests.operators.harness import on_path, patiently
from tests.operators.journeys import TALKS, reaches, runs
from tests.operators.test_training_operator import TRAINING_OPERATOR
from tests.support.crds import installed, read_crd
from tests.support.objects import names_in
from tests.support.quotas import NOWHERE
from tests.support.services import container_of, serve

pytestmark = pytest.mark.tier("operators")

CRDS = {
    "mpijob": "crds-alternate/arena/mpijobs*",
    "etjob": "crds/et-operator/trainingjobs*",
    "deepspeedjob": "crds/et-operator/trainingjobs*",
    "rayjob": "crds/kuberay/rayjobs*",
    "volcanojob": "crds/volcano/jobs*",
    "sparkjob": "crds/spark-operator/sparkapplications*",
}
FLAGS = {"rayjob": "--worker-replicas 1 --image b c", "volcanojob": "", "sparkjob": ""}


@pytest.fixture
def arena(team, stack, tmp_path):
    program = on_path("arena")
    (tmp_path / "charts").symlink_to(program.resolve().parents[1] / "charts")
    (tmp_path / "arena-kubectl").symlink_to(programs.find("kubectl"))
    variables = {
        "HOME": str(tmp_path),
        "KUBECONFIG": stack.kubeconfig,
        "PATH": f"{tmp_path}:{os.environ['PATH']}",
    }

    def run(line):
        command = [program, *shlex.split(line), "-n", team.namespace]
        done = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr + done.stdout
        return done.stdout

    return run


def assert_nothing_is_left(team, kube):
    patiently(lambda: set(names_in(kube, CONFIG_MAPS, team.namespace)) <= {"kube-root-ca.crt"})


@pytest.mark.parametrize("name", CRDS)
def test_each_lists_and_deletes_what_the_other_submitted(team, kube, shared, arena, name):
    line = f"submit {name} {FLAGS.get(name, '--workers 2 --gpus 1 --image b c')}"

    with installed(kube, *map(read_crd, shared.glob(CRDS[name]))):
        ours = send(team.admin, team.namespace, text=f"arena {line} --name ours").json()
        [listed] = json.loads(arena("list -o json"))
        assert (listed["name"], listed["trainer"]) == ("ours", name)
        assert "ours" in arena("get ours")
        arena("delete ours")
        reaches(team, ours, status="STOPPED")

        arena(f"{line} --name theirs")
        theirs = team.admin.find(team.namespace, "theirs")
        assert (theirs["type"], theirs["requestGPUs"]) == (name, ours["requestGPUs"])
        team.admin.api.delete(f"jobs/{theirs['id']}/").raise_for_status()
        assert_nothing_is_left(team, kube)


def test_arena_lists_updates_and_deletes_our_services_and_model_jobs(team, kube, arena):
    job = serve(team)
    team.submit(type="profile", name="slow", command="python a.py --rounds 3", **NOWHERE)

    [listed] = json.loads(arena("serve list -o json"))
    assert (listed["name"], listed["version"]) == ("api", "v1")
    assert listed["endpoints"][0]["port"] == 8000
    assert "slow" in arena("model analyze list")
    arena("serve update custom --name api --version v1 --replicas 1 --image python:4")
    assert container_of(kube, job)["image"] == "python:4"
    arena("serve delete api")
    reaches(team, job, status="STOPPED")
    patiently(lambda: not names_in(kube, SERVICES, team.namespace))


def test_arenas_service_runs_and_is_deleted_here(team, kube, arena):
    flags = "--name api --version v1 --gpus 1 --restful-port 8000 --image b"
    arena(f"serve custom {flags} 'sleep 600'")

    job = team.admin.find(team.namespace, "api-v1-custom-serving")

    reaches(team, job, type="custom-serving", status="RUNNING", allocatedGPUs=1)
    team.admin.api.delete(f"jobs/{job['id']}/").raise_for_status()
    assert json.loads(arena("serve list -o json")) == []
    assert_nothing_is_left(team, kube)


@pytest.mark.parametrize(
    ("name", "pods"),
    [("pytorchjob", ["master-0", "worker-0"]), ("tfjob", ["worker-0", "worker-1"])],
)
class TestWithTheTrainingOperator:
    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def operator(cls, install):
        with install(TRAINING_OPERATOR):
            yield

    def test_arena_follows_our_job(self, team, arena, name, pods):
        job = team.submit(type=name, name="ours", workers=2, gpuCount=1, command=TALKS)
        runs(team, job, pods, gpus=2)
        journeys.says(team, job, "started")

        [listed] = json.loads(arena("list -o json"))
        assert (listed["status"], listed["requestGPUs"], listed["allocatedGPUs"]) == (
            "RUNNING",
            2,
            2,
        )
        assert "started" in arena("logs ours")
        arena("delete ours")
        reaches(team, job, status="STOPPED", allocatedGPUs=0)

    def test_we_follow_arenas_job(self, team, kube, arena, name, pods):
        flags = "--name theirs --workers 2 --gpus 1 --image b"
        arena(f"submit {name} {flags} 'echo started; sleep 600'")

        job = team.admin.find(team.namespace, "theirs")

        runs(team, job, pods, gpus=2)
        journeys.says(team, job, "started")
        team.admin.api.delete(f"jobs/{job['id']}/").raise_for_status()
        assert json.loads(arena("list -o json")) == []
        assert_nothing_is_left(team, kube)
