"""DLRover's operator and its master, which runs here, as no sandbox pod can call Kubernetes."""

import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from jobs.kinds.dlrover_plans import SCALE_PLANS
from launcher import loopback, programs
from sandbox.credentials import Credentials
from tests.operators import journeys
from tests.operators.harness import PATIENCE, Operator, on_path, patiently
from tests.operators.journeys import TALKS, act, reaches, runs, says
from tests.operators.stand_ins import MASTER_PORT
from tests.support.people import unique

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
def in_a_pod(stack, kube, tmp_path):
    """Words before a command that give it a pod's credentials. Only so does it read ScalePlans."""
    credentials = Credentials.of(Path(stack.kubeconfig).parent)
    (tmp_path / "token").write_text(credentials.token)
    account = "/run/secrets/kubernetes.io/serviceaccount"
    variables = {
        "KUBERNETES_SERVICE_HOST": loopback.HOST,
        "KUBERNETES_SERVICE_PORT": kube.address.rpartition(":")[2],
        "POD_IP": loopback.HOST,
    }
    return [
        *(programs.find("bwrap"), "--die-with-parent", "--dev-bind", "/", "/", "--tmpfs", "/run"),
        *("--ro-bind", tmp_path / "token", f"{account}/token"),
        *("--ro-bind", credentials.certificate, f"{account}/ca.crt"),
        *(word for variable in variables.items() for word in ("--setenv", *variable)),
    ]


@pytest.fixture
def start(team, in_a_pod, tmp_path):
    """Submits a job, and runs its master until the test ends."""
    grants = {"serviceAccounts": ["default"]}
    team.admin.api.put(f"teams/{team.namespace}/grants/", json=grants).raise_for_status()

    def start(**spec):
        job = team.submit(type="elasticjob", gpuCount=1, **spec)
        runs_its_master = lambda: MASTER in journeys.members(team.member.job(job))  # noqa: E731
        patiently(runs_its_master)
        job = reaches(team, job, status="PENDING")
        command = [*in_a_pod, on_path("dlrover-master"), "--platform=pyk8s"]
        command += [f"--port={loopback.free_port()}"]
        command += [f"--namespace={team.namespace}", f"--job_name={job['name']}"]
        with (tmp_path / "master.log").open("w") as log:
            master = subprocess.Popen(command, env={}, stdout=log, stderr=log)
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


def scale(team, kube, job, workers):
    """The sandbox's etcd reports no progress, so the master's watch opens only on a write."""
    other = {"name": f"other-{workers}", "namespace": team.namespace}
    kube.create(SCALE_PLANS, SCALE_PLANS.manifest(other))

    def is_picked_up():
        kube.patch(SCALE_PLANS, team.namespace, other["name"], {"spec": {"ownerJob": unique()}})
        return team.member.job(job)["requestGPUs"] == workers

    act(team, job, "scale", workers=workers)
    patiently(is_picked_up)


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

    scale(team, kube, job, workers=3)
    runs(team, job, ["worker-0", "worker-1", "worker-2", MASTER], gpus=3)
    scale(team, kube, job, workers=1)
    runs(team, job, ["worker-0", MASTER], gpus=1)

    journeys.is_deleted(team, kube, job)
