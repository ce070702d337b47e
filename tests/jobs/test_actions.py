import pytest

from cluster.resources import SERVICES
from jobs.kinds.batch import JOBS
from tests.support.objects import batch_job, names_in

ROUTES = {
    "stop by API": lambda who, job: who.api.post(f"jobs/{job['id']}/stop/"),
    "delete by API": lambda who, job: who.api.delete(f"jobs/{job['id']}/"),
    "stop on the page": lambda who, job: who.web.post(f"/jobs/{job['id']}/stop/"),
    "delete on the page": lambda who, job: who.web.post(f"/jobs/{job['id']}/delete/"),
}


@pytest.mark.parametrize("route", ROUTES)
def test_only_the_owner_and_admins_take_a_job_down(team, kube, route):
    act = ROUTES[route]
    jobs = {who: team.submit(gpuCount=100) for who in ("member", "lead", "admin")}

    for who, status in [("outsider", 404), ("viewer", 403), ("teammate", 403)]:
        assert act(getattr(team, who), jobs["member"]).status_code == status
    assert len(names_in(kube, JOBS, team.namespace)) == 3
    for who, job in jobs.items():
        assert act(getattr(team, who), job).status_code < 400
    assert names_in(kube, JOBS, team.namespace) == []


def test_stopping_frees_the_gpus_and_keeps_the_record(team, kube):
    job = team.submit(type="pytorchjob", gpuCount=1, command="trap exit TERM; sleep 600 & wait")
    team.member.wait_for(job, status="RUNNING")

    replies = [team.lead.api.post(f"jobs/{job['id']}/stop/") for _ in range(2)]

    assert [reply.json()["status"] for reply in replies] == ["STOPPED", "STOPPED"]
    assert names_in(kube, SERVICES, team.namespace) == []
    reason = f"Stopped by {team.lead.user.username}."
    team.member.wait_for(job, status="STOPPED", reason=reason, allocatedGPUs=0)
    assert [row["id"] for row in team.member.jobs()] == [job["id"]]


def test_stopping_a_finished_job_changes_nothing(team, kube):
    job = team.member.wait_for(team.submit(), status="SUCCEEDED")

    assert team.member.api.post(f"jobs/{job['id']}/stop/").json()["status"] == "SUCCEEDED"
    assert names_in(kube, JOBS, team.namespace) == [job["name"]]


def test_a_deleted_job_leaves_the_list_but_keeps_its_outcome(team, kube):
    job = team.member.wait_for(team.submit(command="exit 1"), status="FAILED")

    replies = [team.member.api.delete(f"jobs/{job['id']}/") for _ in range(2)]

    assert [reply.status_code for reply in replies] == [204, 204]
    assert names_in(kube, JOBS, team.namespace) == team.member.jobs() == []
    assert [row["status"] for row in team.member.jobs(deleted=True)] == ["FAILED"]


def test_deleting_an_old_job_spares_the_one_that_kubectl_made_from_its_manifest(team, kube):
    old = team.member.wait_for(team.submit(name="train", command="sleep 600"), status="RUNNING")
    metadata = kube.get(JOBS, team.namespace, "train")["metadata"]
    kube.delete(JOBS, team.namespace, "train", uid=metadata["uid"])
    team.member.wait_for(old, status="STOPPED")
    kube.create(JOBS, batch_job(team.namespace, "train", metadata={"labels": metadata["labels"]}))

    team.member.api.delete(f"jobs/{old['id']}/").raise_for_status()

    assert names_in(kube, JOBS, team.namespace) == ["train"]


def test_deleting_an_old_job_spares_a_new_one_of_the_same_name(team, kube):
    old = team.submit(name="same", type="pytorchjob", gpuCount=100)
    team.member.api.post(f"jobs/{old['id']}/stop/")
    team.submit(name="same", type="pytorchjob", gpuCount=100)

    team.member.api.delete(f"jobs/{old['id']}/")

    assert (
        names_in(kube, JOBS, team.namespace) == names_in(kube, SERVICES, team.namespace) == ["same"]
    )
