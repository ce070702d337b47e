"""Quotas as Kubernetes objects: ours, and other people's."""

import pytest
from playwright.sync_api import expect

from cluster.errors import Forbidden
from cluster.resources import PODS
from jobs.kinds.batch import JOBS
from teams.quotas.objects import LIMIT_RANGES, RESOURCE_QUOTAS
from tests.conftest import SERVICE_ACCOUNTS
from tests.support.isolation import isolate
from tests.support.objects import batch_job, names_in
from tests.support.people import receive_until, unique
from tests.support.quotas import (
    NOWHERE,
    UNTIL_STOPPED,
    attempt,
    change_quota,
    create_mirrored,
    set_quota,
)
from tests.support.waiting import eventually


def hard(kube, namespace, name="gpudeck"):
    return kube.get(RESOURCE_QUOTAS, namespace, name).get("status", {}).get("hard", {})


def their_quota(kube, team, name="theirs", **spec):
    return create_mirrored(
        kube, RESOURCE_QUOTAS, {"name": name, "namespace": team.namespace}, spec=spec
    )


def test_the_api_server_refuses_a_kubectl_pod_over_the_teams_quota(team, kube):
    name = f"team-{unique()}"
    made = team.admin.api.post("teams/", json={"name": name, "quota": {"gpus": 8}}).json()
    assert made["quota"]["gpus"] == 8
    eventually(lambda: hard(kube, name) and names_in(kube, SERVICE_ACCOUNTS, name))
    pod = batch_job(name, "", gpus=9)["spec"]["template"]["spec"]

    with pytest.raises(Forbidden, match=r"exceeded quota: gpudeck.*nvidia.com/gpu=8"):
        kube.create(PODS, PODS.manifest({"name": "greedy", "namespace": name}, spec=pod))

    team.admin.api.delete(f"teams/{name}/").raise_for_status()
    assert names_in(kube, RESOURCE_QUOTAS, name) == []


def test_each_part_of_a_quota_is_written_and_comes_back_if_deleted(team, kube):
    set_quota(team, gpus=8, sharedGpuMemory=40, migSlices={"1G.10GB": 2}, cpu=64, memory=512)
    set_quota(team, gpus=None)
    expected = {
        "requests.aliyun.com/gpu-mem": "40",
        "requests.nvidia.com/gpumem": "40960",
        "requests.nvidia.com/mig-1g.10gb": "2",
        "requests.cpu": "64",
        "requests.memory": "512Gi",
    }
    eventually(lambda: hard(kube, team.namespace) == expected)

    kube.json("DELETE", RESOURCE_QUOTAS.path(team.namespace))

    eventually(lambda: names_in(kube, RESOURCE_QUOTAS, team.namespace))
    eventually(lambda: hard(kube, team.namespace) == expected)


def test_under_a_cpu_quota_a_job_that_names_no_cpu_gets_pods_and_counts(team):
    set_quota(team, cpu=3)

    first, second = team.submit(workers=2, **NOWHERE), team.submit(workers=2, **NOWHERE)

    assert "It needs 2 cores, and the team's quota has 1 of 3 free." in second["reason"]
    eventually(lambda: len(team.member.job(first)["instances"]) == 2)


def test_someone_elses_quota_is_shown_respected_and_left_alone(team, kube):
    their_quota(kube, team, hard={"requests.nvidia.com/gpu": "2", "limits.nvidia.com/gpu": "0"})
    set_quota(team, gpus=8)

    _, second = team.submit(gpuCount=2, **NOWHERE), team.submit(gpuCount=1, **NOWHERE)

    assert "the ResourceQuota theirs has 0 of 2 free" in second["reason"]
    assert "nvidia.com/gpu in theirs" in team.viewer.web.get(f"/teams/{team.namespace}/quota/").text
    eventually(lambda: hard(kube, team.namespace, "theirs").get("requests.nvidia.com/gpu") == "2")


def test_someone_elses_quota_under_our_name_is_not_overwritten(team, kube):
    their_quota(kube, team, "gpudeck", hard={"pods": "5"})

    response = change_quota(team, gpus=8)

    assert response.status_code == 409
    assert team.admin.api.get(f"teams/{team.namespace}/").json()["quota"]["gpus"] is None
    assert kube.get(RESOURCE_QUOTAS, team.namespace, "gpudeck")["spec"] == {"hard": {"pods": "5"}}


def test_a_scoped_quota_binds_only_the_pods_in_its_scope(team, kube):
    their_quota(kube, team, hard={"pods": "0"}, scopes=["BestEffort"])

    assert "It needs 1 pod, but" in attempt(team.member, team.namespace).json()["detail"]
    assert attempt(team.member, team.namespace, cpu=1).status_code == 201


def test_a_job_whose_pods_would_be_refused_for_naming_no_memory_is_refused(team, kube):
    their_quota(kube, team, hard={"limits.memory": "4Gi"})

    refusal = attempt(team.member, team.namespace).json()["detail"]

    assert "each container needs a memory limit, and “main” has none" in refusal
    defaults = {"limits": [{"type": "Container", "default": {"memory": "3Gi"}}]}
    create_mirrored(kube, LIMIT_RANGES, {"name": "x", "namespace": team.namespace}, spec=defaults)
    assert "It needs 6 GiB of memory" in attempt(team.member, team.namespace, workers=2).text


def test_a_quota_that_makes_no_sense_is_refused_with_the_cause(team):
    causes = {
        "greater than or equal to 0": {"gpus": -1},
        "Give a number": {"gpus": True},
        "no such field": {"gpu": 8},
        "not a MIG profile": {"migSlices": {"small": 1}},
        "no user named": {"gpusByUser": {"nobody": 1}},
        "Kueue is not installed": {"kueueQueue": "main"},
        "need GPUDeck's queue": {"kueueQueue": "main", "gpusPerUser": 1},
    }
    for cause, terms in causes.items():
        response = change_quota(team, **terms)
        assert (response.status_code, cause in response.json()["detail"]) == (400, True), cause


def test_in_an_isolated_team_the_page_names_no_teammate_or_their_job(team, kube):
    isolate(kube, team)
    set_quota(team, gpus=1)
    theirs = [team.teammate.submit(team.namespace, gpuCount=1, **NOWHERE) for _ in range(2)]
    socket = team.member.socket(f"/ws/teams/{team.namespace}/quota/")

    own = team.submit(gpuCount=1, **NOWHERE)

    html = receive_until(socket, own["name"])
    assert "Number 2 in line" in html
    assert not [name for name in (team.teammate.name, theirs[1]["name"]) if name in html]


def test_an_admin_makes_a_team_a_user_and_a_quota_and_the_user_sees_why_a_job_waits(
    person, browse, kube
):
    name = f"team-{unique()}"
    admin = browse(person("admin", is_superuser=True), "/users/")
    admin.get_by_label("User name").fill(f"{name}-user")
    admin.get_by_label("User name").press("Enter")
    invitation = admin.locator("shown-once input").input_value()
    admin.goto("/teams/")
    admin.get_by_label("Name", exact=True).fill(name)
    admin.get_by_label("Name", exact=True).press("Enter")
    admin.get_by_label("User names or email addresses").fill(f"{name}-user")
    admin.get_by_role("button", name="Add").click()
    admin.get_by_role("link", name="Quota").click()
    admin.get_by_role("link", name="Edit the quota").click()
    admin.get_by_label("GPUs", exact=True).fill("4")
    admin.get_by_role("button", name="Save the quota").click()
    expect(admin.locator("#limits .gauge").first).to_contain_text("0 of 4")

    user = browse(path=invitation)
    for field in user.locator("input[type=password]").all():
        field.fill("a long enough password")
    user.locator("input[type=password]").last.press("Enter")
    expect(user.locator("#my-quotas")).to_contain_text("0 of 4")

    def fill_in(job, gpus):
        user.goto("/jobs/new/")
        user.get_by_role("textbox", name="Name").fill(job)
        user.get_by_label("Image", exact=True).fill("python:3")
        user.get_by_label("Command", exact=True).fill(UNTIL_STOPPED)
        user.get_by_label("GPUs per worker", exact=True).fill(str(gpus))

    fill_in("first", 8)
    expect(user.locator("#preview")).to_contain_text("It needs 8 GPUs, but the team's quota is 4.")
    user.get_by_label("GPUs per worker", exact=True).fill("3")
    user.get_by_role("button", name="Submit").click()
    expect(admin.locator("#limits .gauge").first).to_contain_text("3 of 4")
    fill_in("second", 2)
    expect(user.locator("#preview")).to_contain_text("It will wait")
    user.get_by_role("button", name="Submit").click()
    expect(user.locator("h1")).to_contain_text("second")
    expect(user.locator(".verdict")).to_contain_text(
        "Number 1 in line. It needs 2 GPUs, and the team's quota has 1 of 4 free."
    )

    admin.get_by_role("link", name="Edit the quota").click()
    admin.get_by_label("GPUs", exact=True).fill("5")
    admin.get_by_role("button", name="Save the quota").click()
    expect(user.locator(".verdict")).to_contain_text("Running")
    kube.json("DELETE", JOBS.path(name), body={"propagationPolicy": "Background"})
