"""What manifests must say so that each operator does what was asked."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from core.errors import Refusal
from jobs.kinds import BY_TYPE, build, gang, parse_spec
from jobs.kinds.base import Site


def built(name, **options):
    resource = BY_TYPE[name].resources[0]
    given = {"type": name, "name": "a", "namespace": "b", "image": "c", "command": "d", **options}
    site = Site({}, {resource.name: resource.version})
    return build(parse_spec(given), site)[0].body["spec"]


def run_policy(name, **options):
    return built(name, **options)["runPolicy"]


@pytest.mark.parametrize("name", ["pytorchjob", "tfjob", "paddlejob", "mpijob"])
def test_a_job_that_has_ended_keeps_no_pod_running(name):
    assert run_policy(name, workers=2)["cleanPodPolicy"] == "Running"


def test_an_mpi_launcher_does_not_run_again_unasked():
    assert run_policy("mpijob")["backoffLimit"] == 0


@pytest.mark.parametrize("name", ["pytorchjob", "mpijob"])
def test_the_last_retry_is_not_cut_off_as_it_starts(name):
    assert run_policy(name, retry=1)["backoffLimit"] == 2


@pytest.mark.parametrize("name", ["pytorchjob", "tfjob", "paddlejob"])
def test_the_kubelet_keeps_the_time_limit_that_the_training_operator_would_sleep_through(name):
    roles = built(name, workers=2, activeDeadlineSeconds="1h")[BY_TYPE[name].replica_specs]

    assert {role["template"]["spec"]["activeDeadlineSeconds"] for role in roles.values()} == {3600}


@pytest.mark.parametrize("join", [subprocess.list2cmdline, shlex.join])
def test_a_ray_jobs_whole_command_runs_on_its_head(join):
    command = "A=1 && echo \"$A $LR\" '$$'\nexit 3  # done"
    spec = built("rayjob", command=command, envs={"LR": "0.1"})
    [head] = spec["rayClusterSpec"]["headGroupSpec"]["template"]["spec"]["containers"]
    variables = {each["name"]: each["value"].replace("$$", "$") for each in head["env"]}
    variables["PATH"] = f"{Path(sys.executable).parent}:/usr/bin:/bin"

    # KubeRay pastes it into the submitter's script, and Ray joins the words for the head's shell.
    script = f"printf '%s\\0' {spec['entrypoint'].replace('$$', '$')} ;"
    words = subprocess.run(["sh", "-c", script], capture_output=True, text=True).stdout
    line = join(words.split("\0")[:-1])
    ran = subprocess.run(["sh", "-c", line], capture_output=True, text=True, env=variables)

    assert (ran.stdout, ran.returncode) == ("1 0.1 $$\n", 3)
    assert built("rayjob", command="python a.py --lr=1")["entrypoint"] == "python a.py --lr=1"


@pytest.mark.parametrize(
    ("name", "version", "members"),
    [("etjob", "v1alpha1", 2), ("mpijob", "v1alpha1", 2), ("mpijob", "v2beta1", 3)],
)
def test_a_gang_waits_for_no_launcher_that_waits_for_the_gang(name, version, members):
    given = {"type": name, "name": "a", "namespace": "b", "image": "c", "command": "d"}
    served = {BY_TYPE[name].resources[0].name: version, gang.VOLCANO_GROUPS.name: "v1beta1"}

    _, group = build(parse_spec({**given, "workers": 2, "gang": True}), Site({}, served))

    assert group.body["spec"]["minMember"] == members


def test_fetching_code_reserves_no_more_than_its_own_pod_asks_for():
    code = {"syncMode": "git", "syncSource": "x"}
    spec = built("tfjob", cpu="32", memory="200Gi", ps={"replicas": 1, "cpu": "2"}, **code)

    fetching = {
        name: role["template"]["spec"]["initContainers"][0]["resources"]
        for name, role in spec["tfReplicaSpecs"].items()
    }
    assert fetching == {
        "PS": {"limits": {"cpu": "2"}},
        "Worker": {"limits": {"cpu": "32", "memory": "200Gi"}},
    }


def test_an_elastic_worker_has_a_slot_for_each_of_its_own_gpus():
    assert built("deepspeedjob", worker={"gpuCount": 4})["slotsPerWorker"] == 4
    assert built("etjob", gpuCount=2)["slotsPerWorker"] == 2


def test_a_helping_role_with_gpus_of_its_own_gets_the_chosen_model():
    roles = built("tfjob", gpuCount=1, gpuModel="L4", ps={"replicas": 1, "gpuCount": 1})

    [model] = roles["tfReplicaSpecs"]["PS"]["template"]["spec"]["nodeSelector"].values()
    assert model == "L4"


def test_a_roles_limit_below_its_request_is_refused():
    with pytest.raises(Refusal, match="memory limit of 1Gi is below its request of 2Gi"):
        built("tfjob", ps={"replicas": 1, "memory": "2Gi", "memoryLimit": "1Gi"})


def test_tensorboard_runs_beside_paddles_trainers_and_not_its_servers():
    roles = built("paddlejob", ps={"replicas": 1}, useTensorboard=True)["paddleReplicaSpecs"]

    assert [n for n, role in roles.items() if "initContainers" in role["template"]["spec"]] == [
        "Worker"
    ]
