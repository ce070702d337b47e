from concurrent.futures import ThreadPoolExecutor

from jobs.kinds.batch import JOBS
from jobs.policy.masking import MASK
from tests.support.logs import log_of
from tests.support.objects import batch_job
from tests.support.quotas import NOWHERE, attempt
from tests.support.services import serve


def rerun(who, job, **changes):
    return who.api.post(f"jobs/{job['id']}/rerun/", json={"changes": changes} if changes else None)


def test_a_rerun_is_the_acting_users_own_job_under_a_free_name(team):
    job = team.submit(name="resnet-50", envs={"LR": "0.1"}, gpuCount=1, **NOWHERE)

    second = rerun(team.teammate, job).json()
    third = rerun(team.member, second, gpuCount=2, envs={"SEED": "1"}).json()

    assert (second["name"], second["owner"]) == ("resnet-50-r2", team.teammate.name)
    assert second["spec"] == job["spec"] | {"name": "resnet-50-r2"}
    assert (third["name"], third["requestGPUs"]) == ("resnet-50-r3", 2)
    assert third["spec"]["envs"] == {"LR": "0.1", "SEED": "1"}
    assert "gpuCount" in rerun(team.member, job, gpuCount=-1).json()["errors"]


def test_a_name_that_only_looks_like_a_reruns_stays_whole(team):
    jobs = [team.submit(name=name, **NOWHERE) for name in ("lora", "lora-r16", "deepseek-r1")]

    copies = [team.member.api.post(f"jobs/{job['id']}/rerun/", json={}).json() for job in jobs]

    assert [copy["name"] for copy in copies] == ["lora-r2", "lora-r16-r2", "deepseek-r1-r2"]


def test_reruns_at_the_same_moment_each_get_a_name(team):
    job = team.submit(name="n" * 49, **NOWHERE)

    with ThreadPoolExecutor() as pool:
        names = set(pool.map(lambda _: rerun(team.member, job).json()["name"], range(3)))

    assert len(names) == 3


def test_a_rerun_is_judged_by_the_acting_users_policy(team):
    job = team.admin.submit(team.namespace, useHostIPC=True, **NOWHERE)

    assert "host's IPC" in rerun(team.member, job).json()["detail"]


def test_only_the_owner_gets_a_copy_of_secret_values(team):
    job = team.submit(command="env", envs={"HF_TOKEN": "hush", "DB": "pg://me:hush@db/x"})

    for who in (team.teammate, team.admin):
        assert "hidden from you" in rerun(who, job).json()["detail"]
        assert "hidden from you" in rerun(who, job, envs={"HF_TOKEN": "mine"}).json()["detail"]
        form = who.web.post(f"/jobs/{job['id']}/rerun/", follow_redirects=True).text
        assert ("hush" in form, "replace each" in form) == (False, True)
    theirs = rerun(team.teammate, job, envs={"HF_TOKEN": "mine", "DB": None}).json()
    own = rerun(team.member, job).json()

    for copy, value in [(theirs, "mine"), (own, "hush")]:
        team.member.wait_for(copy, status="SUCCEEDED")
        assert f"HF_TOKEN={value}" in log_of(team.member, copy)
    assert "hush" not in log_of(team.member, theirs)


def test_the_mask_is_never_submitted_as_a_value(team):
    for value in (MASK, f"pg://{MASK}@db/x", f"--token={MASK}"):
        refused = attempt(team.admin, team.namespace, envs={"DB": value})

        assert "stands for a hidden value" in refused.json()["detail"]


def test_a_job_made_with_kubectl_is_rerun_from_its_manifest(team, kube):
    kube.create(JOBS, batch_job(team.namespace, "by-hand", "echo again", suspend=True))
    job = team.member.find(team.namespace, "by-hand")

    copy = team.member.wait_for(rerun(team.member, job).json(), status="SUCCEEDED")

    assert (copy["name"], copy["owner"]) == ("by-hand-r2", team.member.name)
    assert "again" in log_of(team.member, copy)
    team.member.wait_for(rerun(team.member, copy).json(), name="by-hand-r3", status="SUCCEEDED")


def test_nobody_gets_the_secret_values_of_a_job_with_no_owner(team, kube):
    body = batch_job(team.namespace, "by-hand", suspend=True)
    body["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "TOKEN", "value": "hush"}]
    kube.create(JOBS, body)
    job = team.admin.find(team.namespace, "by-hand")

    assert "hidden from you" in rerun(team.admin, job).json()["detail"]
    page = team.admin.web.get(f"/jobs/{job['id']}/clone/", follow_redirects=True).text
    assert ("hush" in page, MASK in page, "by-hand-r2" in page) == (False, True, True)


def test_a_rerun_whose_name_stays_taken_is_refused(team):
    team.submit(name="api-v2-custom-serving", **NOWHERE)

    assert "already has a job named" in rerun(team.member, serve(team)).json()["detail"]


def test_the_type_of_a_copy_is_that_of_its_manifests(team, kube):
    kube.create(JOBS, batch_job(team.namespace, "by-hand", suspend=True))
    job = team.member.find(team.namespace, "by-hand")

    assert rerun(team.member, job, type="kserve").json()["type"] == "job"
