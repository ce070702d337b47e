"""Jobs that really fail in the sandbox."""

import pytest
from playwright.sync_api import expect

from cluster.models import Pod
from jobs.kinds.batch import JOBS
from jobs.models import LogPart
from tests.support.logs import log_of
from tests.support.objects import batch_job
from tests.support.waiting import eventually

OUT_OF_MEMORY = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate <b>2</b> GiB"
TIMEOUT = "Watchdog caught collective operation timeout: WorkNCCL(SeqNum=7)"


def diagnosis_of(person, job, status="FAILED"):
    def settled():
        found = person.job(job)
        assert (found["status"], found["diagnosis"]["provisional"]) == (status, False)
        assert found["diagnosis"]["pod"]
        return found["diagnosis"]

    return eventually(settled)


def test_the_rank_that_died_first_is_named_and_outlives_its_job(team, kube):
    # Rank 2 tells the others when it is about to die. Rank 0 then times out, and the rest hang.
    script = f"""
import os, socket, sys, time
if os.environ["RANK"] == "2":
    server = socket.create_server(("", 29400))
    peer = server.accept()
    sys.exit("{OUT_OF_MEMORY}")
while os.environ["RANK"] == "0":
    if not (link := socket.socket()).connect_ex(("four-2.four", 29400)):
        link.recv(1)
        sys.exit("{TIMEOUT}")
    time.sleep(0.1)
time.sleep(600)
"""
    command = 'exec python -c "$SCRIPT"'
    job = team.submit(name="four", workers=4, gpuCount=1, command=command, envs={"SCRIPT": script})

    diagnosis = diagnosis_of(team.member, job)
    node = diagnosis["node"]
    assert diagnosis["summary"] == f"Rank 2 failed first on {node}: it ran out of GPU memory."
    assert diagnosis["evidence"] == [OUT_OF_MEMORY]

    kube.delete(JOBS, team.namespace, "four", uid=team.member.job(job)["uuid"])
    eventually(lambda: not Pod.objects.present().filter(job_id=job["id"]).exists())

    assert diagnosis_of(team.member, job) == diagnosis
    assert OUT_OF_MEMORY in log_of(team.member, job)
    assert team.member.api.get(f"jobs/{job['id']}/charts/").status_code == 200


@pytest.mark.parametrize(
    ("command", "summary"),
    [
        ("python /trian.py", "It could not find “/trian.py”."),
        ("python -m trian", "It could not find “trian”."),
        ("python -m json.tool --lr", "It refused its command line: unrecognized arguments: --lr."),
    ],
)
def test_a_mistyped_command_is_told_as_such(team, command, summary):
    assert diagnosis_of(team.member, team.submit(command=command))["summary"] == summary


def test_a_failed_job_is_rerun_with_the_fix_and_succeeds(team, browse):
    command = f'[ -n "$PYTORCH_CUDA_ALLOC_CONF" ] || {{ echo "{OUT_OF_MEMORY}"; exit 1; }}'
    job = team.submit(name="hungry", gpuCount=1, gpuModel="NVIDIA-L4", command=command)
    page = browse(team.member, f"/jobs/{job['id']}/")

    expect(page.locator(".verdict")).to_contain_text("It ran out of GPU memory.")
    expect(page.locator("#diagnosis pre")).to_have_text(OUT_OF_MEMORY)
    expect(page.get_by_role("button", name="Rerun with NVIDIA-L40S")).to_be_visible()
    assert "Rerun with" not in team.viewer.web.get(f"/jobs/{job['id']}/").text
    page.get_by_role("button", name="Rerun with PYTORCH_CUDA_ALLOC_CONF").click()

    expect(page.get_by_role("heading", name="hungry-r2")).to_be_visible()
    expect(page.locator(".verdict")).to_contain_text("Succeeded")


def test_a_running_job_that_keeps_crashing_is_flagged_with_its_gpus(team, kube):
    job = batch_job(team.namespace, "loop", "echo \"KeyError: 'lr'\"; exit 1", 2, backoffLimit=99)
    job["spec"]["template"]["spec"]["restartPolicy"] = "OnFailure"
    kube.create(JOBS, job)

    diagnosis = diagnosis_of(team.member, team.member.find(team.namespace, "loop"), "RUNNING")

    assert diagnosis["summary"] == (
        "It keeps crashing, and the job still holds 2 GPUs: it raised KeyError: 'lr'."
    )
    assert "keeps crashing" in team.member.web.get("/").text


@pytest.mark.parametrize("on_signal", ["", "exit 0", "echo SignalException: 15; exit 1"])
def test_a_job_that_runs_out_of_restarts_is_explained_by_its_last_full_run(team, kube, on_signal):
    command = f"""
        [ -e /state/ran ] || {{ touch /state/ran; echo "KeyError: 'lr'"; exit 1; }}
        trap '{on_signal}' TERM; echo again; sleep 600 & wait"""
    body = batch_job(team.namespace, "twice", command, backoffLimit=9)
    pod = body["spec"]["template"]["spec"]
    pod |= {"restartPolicy": "OnFailure", "volumes": [{"name": "state", "emptyDir": {}}]}
    pod["containers"][0]["volumeMounts"] = [{"name": "state", "mountPath": "/state"}]
    kube.create(JOBS, body)
    job = team.member.find(team.namespace, "twice")
    saved = LogPart.objects.filter(job=job["id"], bytes_so_far__gt=0).values("run").distinct()
    eventually(lambda: saved.count() == 2)  # so that the removal is no race

    kube.patch(JOBS, team.namespace, "twice", {"spec": {"backoffLimit": 1}})

    diagnosis = diagnosis_of(team.member, job)

    assert diagnosis["summary"] == "It raised KeyError: 'lr'."
    assert diagnosis["evidence"] == ["KeyError: 'lr'"]
    assert log_of(team.member, job).splitlines()[:3] == [
        "KeyError: 'lr'",
        "[GPUDeck] Restart 1 of “main”, cut off because the job had failed.",
        "again",
    ]
    assert log_of(team.member, job, previous=True) == "KeyError: 'lr'\n"
    assert "again" not in log_of(team.member, job, tail=0)


def test_a_node_on_which_unrelated_jobs_keep_failing_is_flagged(team, make_team):
    other = make_team()
    command = "echo 'RuntimeError: CUDA error: uncorrectable ECC error encountered'; exit 1"
    spec = {"gpuCount": 1, "gpuModel": "NVIDIA-A10", "command": command}
    own = [team.submit(**spec), team.submit(**spec)]
    assert [diagnosis_of(team.member, job)["nodeWarning"] for job in own] == ["", ""]

    diagnosis = diagnosis_of(other.member, other.submit(**spec))

    assert diagnosis["cause"] == "hardware"
    assert "3 jobs of 2 different owners failed first on a10-01" in diagnosis["nodeWarning"]
    assert "a10-01" in team.outsider.web.get("/jobs/failing-nodes/").text
