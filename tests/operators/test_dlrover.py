"""DLRover's operator and its master, which runs here, as no sandbox pod can call Kubernetes."""

import socket
import subprocess
from contextlib import ExitStack

import pytest

from launcher import loopback
from tests.operators import journeys
from tests.operators.harness import PATIENCE, Operator, on_path, patiently
from tests.operators.journeys import TALKS, act, reaches, runs, says
from tests.operators.stand_ins import MASTER_PORT

pytestmark = pytest.mark.tier("operators")

DLROVER = Operator(
    "dlrover-operator",
    ["crds-alternate/dlrover/*", "crds/dlrover/scaleplans*"],
    ["--metrics-bind-address=0", "--health-probe-bind-address=127.0.0.1:8081"],
    health="http://127.0.0.1:8081/readyz",
)
MASTER = "dlrover-master-0"


@pytest.fixture(scope="module", autouse=True)
def operator(install):
    with install(DLROVER):
        yield


@pytest.fixture
def start(team, stack, tmp_path):
    """Submits a job, and runs its master until the test ends."""
    grants = {"serviceAccounts": ["default"]}
    team.admin.api.put(f"teams/{team.namespace}/grants/", json=grants).raise_for_status()

    def start(**spec):
        job = team.submit(type="elasticjob", gpuCount=1, **spec)
        runs_its_master = lambda: MASTER in journeys.members(team.member.job(job))  # noqa: E731
        patiently(runs_its_master)
        job = reaches(team, job, status="PENDING")
        command = [on_path("dlrover-master"), "--platform=pyk8s", f"--port={loopback.free_port()}"]
        command += [f"--namespace={team.namespace}", f"--job_name={job['name']}"]
        with (tmp_path / "master.log").open("w") as log:
            variables = {"KUBECONFIG": stack.kubeconfig, "POD_IP": loopback.HOST}
            master = subprocess.Popen(command, env=variables, stdout=log, stderr=log)
        cleanup.enter_context(master)
        cleanup.callback(master.kill)
        return job, master

    with ExitStack() as cleanup:
        yield start


def ends_with_its_master(job, master):
    code = master.wait(2 * PATIENCE)
    with socket.create_connection((job["instances"][0]["ip"], MASTER_PORT)) as stand_in:
        stand_in.sendall(str(code).encode())
        stand_in.recv(1)  # the sandbox relays only connections that are still open


def test_a_job_succeeds(team, start):
    job, master = start(workers=2, command="echo done")

    ends_with_its_master(job, master)

    reaches(team, job, status="SUCCEEDED", allocatedGPUs=0)
    says(team, job, "done")


def test_a_job_fails_after_its_relaunches(team, start):
    job, master = start(command="echo broken; exit 3", retry=1)

    ends_with_its_master(job, master)

    reaches(team, job, status="FAILED", allocatedGPUs=0)
    says(team, job, "broken")


def test_scale_plans_grow_and_shrink_a_job_which_is_then_deleted(team, kube, start):
    job, _ = start(workers=2, command=TALKS)
    runs(team, job, ["worker-0", "worker-1", MASTER], gpus=2)

    act(team, job, "scale", workers=3)
    runs(team, job, ["worker-0", "worker-1", "worker-2", MASTER], gpus=3)
    act(team, job, "scale", workers=1)
    runs(team, job, ["worker-0", MASTER], gpus=1)

    journeys.is_deleted(team, kube, job)
