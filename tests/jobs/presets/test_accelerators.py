from functools import partial

import pytest

from cluster.resources import CONFIG_MAPS, NAMESPACES
from jobs.kinds import WITH_FORMS
from teams.namespaces import POD_SECURITY_LABEL
from tests.jobs.importing.test_import import built, send
from tests.jobs.kinds.test_contract import least_spec
from tests.support.quotas import NOWHERE, set_quota, stop
from tests.support.services import container_of, serve, update
from tests.support.waiting import eventually

DRIVERS = {"hostPath": "/opt/drivers"}


@pytest.fixture
def profile(team):
    """Sets the profile of NVIDIA's GPUs until the test ends."""
    api = team.admin.api
    yield lambda **terms: api.post(
        "accelerator-profiles/", json={"resource": "nvidia.com/gpu", **terms}
    ).json()
    for each in api.get("accelerator-profiles/").json()["results"]:
        api.delete(f"accelerator-profiles/{each['id']}/").raise_for_status()


def dry_run(who, team, kind="job", **options):
    spec = {**least_spec(WITH_FORMS[kind]), "namespace": team.namespace, **options}
    return who.api.post("jobs/?dryRun=true", json=spec)


def test_every_kind_gets_the_profile_where_it_requests_the_resource(team, profile):
    profile(envs={"DRIVER_HOME": "/opt"}, volumes=[DRIVERS])

    for name, kind in WITH_FORMS.items():
        gpus = {"gpuCount": 1}
        asking = gpus if "gpu_count" in kind.spec_type.model_fields else {"executor": gpus}
        equipped = dry_run(team.admin, team, name, **asking).raise_for_status().text
        assert "DRIVER_HOME" in equipped, name
        has_volumes = name != "kf-serving"
        assert ('"hostPath":{"path":"/opt/drivers"' in equipped) == has_volumes, name
        assert ('"mountPath":"/opt/drivers"' in equipped) == has_volumes, name
        if name != "trt-serving":  # which always has a GPU
            assert "/opt" not in dry_run(team.admin, team, name).raise_for_status().text, name


def test_it_needs_no_grant_and_the_jobs_own_variable_wins(team, profile):
    profile(envs={"A": "site", "B": "$(site)"}, volumes=[DRIVERS])

    job = team.submit(gpuCount=1, envs={"A": "own"}, command='ls -d /opt/drivers; echo "$A $B"')

    team.member.wait_for(job, status="SUCCEEDED")
    log = team.member.api.get(f"jobs/{job['id']}/logs/").text
    assert log.splitlines() == ["/opt/drivers", "own $(site)"]


def test_it_is_not_held_against_a_job_that_leaves_the_line_or_is_scaled(team, profile):
    profile(volumes=[DRIVERS])
    set_quota(team, gpus=2)
    holder = team.submit(gpuCount=2, **NOWHERE)
    waiting = team.submit(type="pytorchjob", gpuCount=1, minWorkers=1, maxWorkers=2, **NOWHERE)

    stop(team.member, holder)

    eventually(lambda: team.member.job(waiting)["uuid"])
    scale = partial(team.member.api.post, f"jobs/{waiting['id']}/scale/", json={"workers": 2})
    eventually(lambda: scale().is_success)


def test_where_pod_security_would_refuse_its_folders_both_admin_and_user_are_told(
    team, profile, kube
):
    labels = {POD_SECURITY_LABEL: "baseline"}
    kube.patch(NAMESPACES, "", team.namespace, {"metadata": {"labels": labels}})

    eventually(lambda: team.namespace in profile(volumes=[DRIVERS])["refusedIn"])

    assert "Pod Security refuses" in dry_run(team.member, team, gpuCount=1).json()["detail"]
    assert dry_run(team.member, team).status_code == 200


def test_manifests_get_it_too_but_cannot_mount_its_folder_themselves(team, profile):
    [plain] = dry_run(team.member, team, gpuCount=1, workers=1).json()["manifests"]
    profile(volumes=[DRIVERS])

    def scheduled(manifest):
        job = {"type": "job", "name": "a", "namespace": team.namespace, "manifests": [manifest]}
        return team.member.api.post(
            "schedules/?dryRun=true", json={"schedule": "@daily", "job": job}
        )

    [equipped] = scheduled(plain).json()["manifests"]
    pod = equipped["spec"]["template"]["spec"]
    assert pod["volumes"].pop()["hostPath"]["path"] == "/opt/drivers"
    assert "are reserved" in scheduled(equipped).json()["detail"]


def test_a_service_that_gives_up_its_cards_gives_up_the_profile(team, profile, kube):
    profile(volumes=[DRIVERS | {"access": "ReadWrite"}])
    job = serve(team, gpuCount=1)

    update(team.member, job, gpuCount=0).raise_for_status()

    assert "/opt/drivers" not in str(container_of(kube, job))


def test_an_imported_service_is_copied_with_its_companions_after_an_update(team, profile, kube):
    profile(volumes=[DRIVERS])
    body = built(team.namespace, "custom-serving", gpuCount=1, **NOWHERE)
    body["spec"]["template"]["spec"]["containers"][0]["envFrom"] = [{"configMapRef": {"name": "a"}}]
    words = CONFIG_MAPS.manifest({"name": "a"}, data={"A": "1"})
    job = send(team.member, team.namespace, body, words, name="api").raise_for_status().json()
    update(team.member, job, image="python:4").raise_for_status()

    copy = team.member.api.post(f"jobs/{job['id']}/rerun/", json={}).raise_for_status().json()

    container = container_of(kube, copy)
    assert container["image"] == "python:4"
    assert container["envFrom"] == [{"configMapRef": {"name": "api-r2-a"}}]
