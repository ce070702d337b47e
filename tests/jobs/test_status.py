"""What a job's status says, with the real controllers and scheduler behind it."""

from cluster.resources import PODS, SERVICES, Resource
from jobs.kinds.batch import JOBS
from jobs.models import Transition
from tests.support.objects import batch_job, names_in, reference_to
from tests.support.pauses import Pause
from tests.support.waiting import eventually

QUOTAS = Resource("", "v1", "resourcequotas", "ResourceQuota")


def history(job):
    transitions = Transition.objects.filter(job=job["id"]).order_by("pk")
    return list(transitions.values_list("status", flat=True))


def test_a_job_passes_through_each_status_once(team, stack):
    pause = Pause(stack)
    job = team.submit(workers=2, gpuCount=2, command=f"sleep 1; {pause}")
    assert job["requestGPUs"] == 4

    running = team.member.wait_for(job, status="RUNNING", allocatedGPUs=4)
    pause.end(pods=2)
    ended = team.member.wait_for(job, status="SUCCEEDED", allocatedGPUs=0)

    assert [(pod["index"], pod["chief"]) for pod in running["instances"]] == [(0, True), (1, False)]
    assert 1 <= int(ended["duration"].removesuffix("s")) < 120
    eventually(lambda: "Completed" in {event["reason"] for event in team.member.job(job)["events"]})
    assert history(job) == ["PENDING", "RUNNING", "SUCCEEDED"]


def test_a_job_is_not_running_while_one_of_its_pods_waits(team, kube):
    hard = {"hard": {"pods": 1}}
    kube.create(QUOTAS, QUOTAS.manifest({"name": "one", "namespace": team.namespace}, spec=hard))
    eventually(lambda: kube.get(QUOTAS, team.namespace, "one")["status"].get("used"))

    kube.create(JOBS, batch_job(team.namespace, "pair", parallelism=2, completions=2))
    job = team.member.find(team.namespace, "pair")

    eventually(lambda: [pod["status"] for pod in team.member.job(job)["instances"]] == ["Running"])
    eventually(lambda: "exceeded quota: one" in team.member.job(job)["reason"])
    assert history(job) == ["PENDING"]


def test_a_job_made_with_kubectl_is_shown_and_stays_after_its_deletion(team, kube):
    made = kube.create(JOBS, batch_job(team.namespace, "by-hand", gpus=1))
    job = team.member.find(team.namespace, "by-hand")
    team.member.wait_for(job, status="RUNNING", owner=None, allocatedGPUs=1, type="job")

    kube.delete(JOBS, team.namespace, "by-hand", uid=made["metadata"]["uid"])

    job = team.member.wait_for(job, status="STOPPED", allocatedGPUs=0)
    assert job["reason"] == "Deleted from the cluster before it finished."
    assert [pod["status"] for pod in job["instances"]] in (["Deleted"], ["Error"])
    assert [row["id"] for row in team.member.jobs()] == [job["id"]]


def test_a_finished_job_keeps_its_status_when_kubectl_deletes_it(team, kube):
    job = team.member.wait_for(team.submit(type="pytorchjob"), status="SUCCEEDED")

    kube.delete(JOBS, team.namespace, job["name"], uid=job["uuid"])

    eventually(
        lambda: "It has since left the cluster" in team.member.web.get(f"/jobs/{job['id']}/").text
    )
    eventually(lambda: names_in(kube, SERVICES, team.namespace) == [])
    team.member.wait_for(job, status="SUCCEEDED", finishedAt=job["finishedAt"])


def test_a_job_owned_by_a_job_is_a_part_of_it(team, kube):
    parent = kube.create(JOBS, batch_job(team.namespace, "parent"))
    owned = {"ownerReferences": [reference_to(parent)]}
    kube.create(JOBS, batch_job(team.namespace, "part", gpus=2, metadata=owned))

    job = team.member.wait_for(team.member.find(team.namespace, "parent"), allocatedGPUs=2)

    assert [row["name"] for row in team.member.jobs()] == ["parent"]
    eventually(lambda: len(team.member.job(job)["instances"]) == 2)


def test_copied_labels_and_references_claim_nothing(team, make_team, kube):
    job = team.member.wait_for(team.submit(command="sleep 600"), status="RUNNING")
    original = kube.get(JOBS, team.namespace, job["name"])
    copied = {"labels": {"gpudeck.io/job-id": job["id"]}}
    elsewhere = make_team().namespace
    stray = {"name": "stray", "namespace": elsewhere, "ownerReferences": [reference_to(original)]}

    kube.create(PODS, PODS.manifest(stray, spec=batch_job("", "")["spec"]["template"]["spec"]))
    kube.create(JOBS, batch_job(team.namespace, "copy", metadata=copied))

    copy = team.member.wait_for(team.member.find(team.namespace, "copy"), status="RUNNING")
    assert copy["owner"] is None
    assert len(team.member.job(job)["instances"]) == 1


def test_a_job_that_asks_for_an_absurd_number_of_gpus_is_still_shown(team, kube):
    kube.create(
        JOBS, batch_job(team.namespace, "absurd", gpus="9P", parallelism=2000, suspend=True)
    )

    assert team.member.find(team.namespace, "absurd")["requestGPUs"] == 2**31 - 1
