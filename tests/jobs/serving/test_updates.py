import pytest
from bs4 import BeautifulSoup

from jobs.kinds.base import patch_between
from jobs.kinds.tensorboard import DEPLOYMENTS
from jobs.policy.masking import MASK
from tests.jobs.kinds.test_contract import as_a_browser_sends
from tests.support.quotas import NOWHERE, UNTIL_STOPPED, set_quota
from tests.support.services import (
    container_of,
    deployment_of,
    roll_back,
    serve,
    service,
    update,
    variables_of,
)
from tests.support.waiting import eventually

DRY = {"dryRun": True}


def test_an_update_changes_only_what_was_edited_and_a_rollback_restores_it(team, kube):
    job = serve(team, replicas=2, envs={"A": "1", "B": "$2"}, modelName="m", modelVersion="1")
    before = deployment_of(kube, job)["spec"]

    diff = update(team.member, job, DRY, envs={"A": "2"}).json()["diff"].splitlines()
    assert [line.split() for line in diff if line[0] in "+-"] == [
        ["-", "value:", "'1'"],
        ["+", "value:", "'2'"],
    ]
    assert deployment_of(kube, job)["spec"] == before

    update(team.member, job, envs={"B": None}, modelVersion="2", replicas=3).raise_for_status()
    assert patch_between(before, deployment_of(kube, job)["spec"]).keys() == {
        "replicas",
        "template",
    }
    eventually(lambda: service(team.member, team.namespace)["versions"][0]["modelVersion"] == "2")
    assert team.member.job(job)["spec"]["envs"] == {"A": "1"}

    [last] = service(team.member, team.namespace)["updates"]
    assert roll_back(team.member, job, update=last["id"]).status_code == 202
    assert roll_back(team.member, job, update=last["id"]).status_code == 409
    assert deployment_of(kube, job)["spec"] == before | {"replicas": 3}
    assert team.member.job(job)["spec"]["envs"] == {"A": "1", "B": "$2"}


def test_what_others_changed_meanwhile_is_never_overwritten(team, kube):
    job = serve(team)
    token = update(team.member, job, DRY, image="python:4").json()["token"]
    kube.patch(DEPLOYMENTS, team.namespace, job["name"], {"spec": {"replicas": 2}})

    assert update(team.member, job, {"token": token}, image="python:4").status_code == 409
    assert container_of(kube, job)["image"] == "python:3"

    update(team.member, job, image="python:4").raise_for_status()
    theirs = {"containers": [container_of(kube, job) | {"image": "python:5"}]}
    kube.patch(DEPLOYMENTS, team.namespace, job["name"], {"spec": {"template": {"spec": theirs}}})

    assert "changed outside GPUDeck" in roll_back(team.member, job).json()["detail"]


def test_secrets_are_masked_for_others_and_a_mask_is_never_written_back(team, kube):
    job = serve(team, envs={"HF_TOKEN": "hunter2", "LEVEL": "1"}, command="a\n  b\n")
    address = f"/services/{job['id']}/update/"

    form = team.lead.web.get(address).text
    typed = as_a_browser_sends(str(BeautifulSoup(form, "html.parser").select_one("form.beside")))
    typed["cpu"] = "2"
    review = team.lead.web.post(address, data=dict(typed.lists())).text
    token = BeautifulSoup(review, "html.parser").select_one("[name=apply]")["value"]
    applied = team.lead.web.post(address, data=dict(typed.lists()) | {"apply": token})

    assert applied.status_code == 302
    assert "hunter2" not in form + review
    assert variables_of(kube, job).items() >= {"HF_TOKEN": "hunter2", "LEVEL": "1"}.items()
    assert service(team.lead, team.namespace)["updates"][0]["changed"] == ["cpu"]
    assert update(team.lead, job, envs={"HF_TOKEN": f"{MASK}x"}).status_code == 400
    assert update(team.lead, job, command="env").status_code == 403
    assert update(team.lead, job, envs={"BASH_ENV": "$(env)"}).status_code == 403
    assert "hunter2" in update(team.member, job, DRY, envs={"HF_TOKEN": "b"}).json()["diff"]


def test_a_secret_in_a_config_file_also_keeps_others_from_changing_the_code(team):
    job = serve(team, configFiles={"/etc/app/.netrc": "machine h login me password hunter2"})

    assert update(team.lead, job, command="cat /etc/app/.netrc").status_code == 403
    assert update(team.lead, job, replicas=2).status_code == 202


def test_a_rollback_never_takes_along_what_others_added(team, kube):
    job = serve(team, command=UNTIL_STOPPED, nodeSelectors={})
    update(team.member, job, nodeSelectors={"pool": "a"}).raise_for_status()
    theirs = {"spec": {"template": {"spec": {"nodeSelector": {"zone": "eu"}}}}}
    kube.patch(DEPLOYMENTS, team.namespace, job["name"], theirs)

    assert roll_back(team.member, job).status_code == 409


@pytest.mark.parametrize(
    ("options", "changes"),
    [
        ({"type": "tf-serving", "command": "serve --model_base_path=/1"}, {"modelPath": "/2"}),
        ({"type": "triton-serving", "modelRepository": "/1"}, {"command": "tritonserver -v"}),
        (
            {"type": "triton-serving", "modelRepository": "/1", "backend": "vllm", "gpuCount": 1},
            {"image": "triton:own"},
        ),
        (
            {"type": "tf-serving", "modelName": "m", "modelPath": "/1", "versionPolicy": "all"},
            {"modelConfigFile": "/models.config"},
        ),
    ],
)
def test_a_copy_of_a_model_server_runs_what_the_updated_one_does(team, kube, options, changes):
    spec = {"name": "api", "namespace": team.namespace, **NOWHERE, **options}
    job = team.member.api.post("jobs/", json=spec).raise_for_status().json()
    update(team.member, job, **changes).raise_for_status()

    copy = team.member.api.post(f"jobs/{job['id']}/rerun/", json={}).raise_for_status().json()

    def runs(job):
        container = container_of(kube, job)
        words = [*container["command"], *container.get("args", [])]
        return container["image"], words[-1].splitlines()[-1]

    assert runs(copy) == runs(job)


def test_a_bad_update_names_its_cause_and_changes_nothing(team, kube):
    job = serve(team, gpuCount=1)
    before = deployment_of(kube, job)["spec"]

    for changes, cause in [
        ({}, "Nothing would change"),
        ({"storageUri": "s3://a"}, "no such setting as storageUri"),
        ({"imag": "a"}, "imag"),
        ({"image": None}, "image: Required"),
        ({"memory": "16"}, "Did you mean 16Gi?"),
        ({"gpuMemory": 4}, "not both"),
        ({"maxSurge": 0, "maxUnavailable": "0 %"}, "none could ever be replaced"),
        ({"labels": {"servingVersion": "v2"}}, "is reserved"),
        ({"secretEnvs": {"A": "theirs/key"}}, "not one of this team's secrets"),
        ({"envs": {"NVIDIA_VISIBLE_DEVICES": "all"}}, "takes unallocated cards"),
    ]:
        assert cause in update(team.member, job, **changes).json()["detail"]

    assert deployment_of(kube, job)["spec"] == before


def test_an_instance_without_cards_sees_none(team, kube):
    job = serve(team)

    update(team.member, job, gpuCount=1).raise_for_status()
    assert "NVIDIA_VISIBLE_DEVICES" not in variables_of(kube, job)

    update(team.member, job, gpuCount=0).raise_for_status()
    update(team.member, job, envs={"NVIDIA_VISIBLE_DEVICES": None, "A": "b"}).raise_for_status()
    assert variables_of(kube, job)["NVIDIA_VISIBLE_DEVICES"] == "void"


def test_under_a_full_quota_a_rollout_needs_room_or_replaces_in_place(team):
    set_quota(team, gpus=2)
    job = serve(team, gpuCount=1, replicas=2)

    assert "no quota" in update(team.member, job, replicas=3).json()["detail"]
    assert "Extra instances" in update(team.member, job, DRY, image="python:4").json()["detail"]
    assert update(team.member, job, image="python:4", maxSurge=0).status_code == 202
    assert roll_back(team.member, job).status_code == 202


def test_a_held_up_rollout_says_so_while_the_old_instance_serves_and_zero_is_suspended(team):
    member = team.member
    job = serve(team, command=UNTIL_STOPPED, nodeSelectors={}, gpuCount=1)
    member.wait_for(job, status="RUNNING", reason="")

    update(member, job, image="missing.example/a").raise_for_status()
    assert "rollout is held up" in member.wait_for(job, status="RESTARTING")["reason"]
    assert service(member, team.namespace)["versions"][0]["availableInstances"] == 1
    roll_back(member, job).raise_for_status()
    member.wait_for(job, status="RUNNING", reason="")

    member.api.post(f"jobs/{job['id']}/suspend/").raise_for_status()
    member.wait_for(job, status="SUSPENDED", reason="Scaled to zero.", allocatedGPUs=0)
    update(member, job, replicas=2).raise_for_status()
    assert service(member, team.namespace)["versions"][0]["desiredInstances"] == 0
    member.api.post(f"jobs/{job['id']}/resume/").raise_for_status()
    member.wait_for(job, status="RUNNING", reason="", allocatedGPUs=2)


def test_a_bad_service_is_refused_by_its_cause(team):
    serve(team)
    usual = {"type": "custom-serving", "name": "api", "version": "v2", "restApiPort": 8000}

    for spec, cause in [
        ({"port": 8000}, "Port 8000 is already the HTTP port."),
        ({"restApiPort": None}, "Say which port it listens on"),
        ({"version": "v1"}, "api already has a version “v1”"),
        ({"version": "v1.2"}, "cannot name a version"),
        ({"name": "a" * 49}, "characters too long"),
        ({"exposeService": True}, "no Istio"),
        ({"annotations": {"sidecar.istio.io/userVolume": "{}"}}, "may not use the annotation"),
    ]:
        given = {**usual, "image": "a", "namespace": team.namespace, **spec}
        assert cause in team.member.api.post("jobs/", json=given).json()["detail"]

    assert len(team.member.jobs(namespace=team.namespace)) == 1


def test_a_copy_is_the_next_version(team):
    job = serve(team)

    team.member.api.post(f"jobs/{job['id']}/rerun/", json={}).raise_for_status()

    assert [v["version"] for v in service(team.viewer, team.namespace)["versions"]] == ["v1", "v2"]
