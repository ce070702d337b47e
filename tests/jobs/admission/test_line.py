"""Who starts, who waits, and why."""

import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import pairwise

import pytest

from cluster.models import Pod
from cluster.resources import EVENTS, PODS
from core.errors import Clash
from jobs import submit
from jobs.admission import admit, ledger, limits
from jobs.admission.demand import PRIORITY_CLASSES
from jobs.admission.models import Reservation
from jobs.kinds import parse_spec
from jobs.kinds.batch import JOBS
from jobs.models import Job
from jobs.usage.models import Allocation
from launcher import loopback
from tests.support.objects import batch_job, names_in
from tests.support.people import unique
from tests.support.processes import send, started_by
from tests.support.quotas import NOWHERE, UNTIL_STOPPED, attempt, create_mirrored, set_quota, stop
from tests.support.waiting import eventually

H100 = {
    "nodeSelectors": {"nvidia.com/gpu.product": "NVIDIA-H100-80GB-HBM3", **NOWHERE["nodeSelectors"]}
}
A100 = {"nodeSelectors": {"nvidia.com/gpu.product": "NVIDIA-A100-SXM4-80GB"}}


def refused_pods(kube, namespace):
    events = kube.json("GET", EVENTS.path(namespace))["items"]
    return [event["message"] for event in events if event["reason"] == "FailedCreate"]


@pytest.mark.parametrize("limit", ["gpus", "gpusPerUser"])
def test_of_twenty_simultaneous_jobs_eight_start_and_the_rest_as_those_end(team, kube, limit):
    set_quota(team, **{limit: 8})
    team.member.jobs()  # makes the client before the threads share it

    with ThreadPoolExecutor(20) as pool:
        jobs = list(pool.map(lambda _: team.submit(gpuCount=1, **NOWHERE), range(20)))

    assert sum(job["status"] != "QUEUING" for job in jobs) == 8
    in_order = list(Job.objects.filter(namespace=team.namespace).order_by("created_at"))
    for wave in (in_order[:8], in_order[8:16], in_order[16:]):
        names = sorted(job.name for job in wave)
        eventually(lambda: names_in(kube, JOBS, team.namespace) == names)  # noqa: B023
        eventually(lambda: len(names_in(kube, PODS, team.namespace)) == len(names))  # noqa: B023
        kube.json("DELETE", JOBS.path(team.namespace), body={"propagationPolicy": "Background"})


def test_three_six_gpu_jobs_run_whole_and_in_order_across_a_restart(team, kube, stack):
    set_quota(team, gpus=8)
    shape = {"workers": 2, "gpuCount": 3}
    first = team.submit(command=UNTIL_STOPPED, **shape)
    second, third = team.submit(command="sleep 1", **shape), team.submit(**shape)
    team.member.wait_for(first, status="RUNNING", allocatedGPUs=6)
    assert (third["status"], third["uuid"], third["allocatedGPUs"]) == ("QUEUING", None, 0)
    assert third["reason"] == (
        "Number 2 in line. It needs 6 GPUs, and the team's quota has 2 of 8 free."
    )

    send(signal.SIGKILL, started_by(stack.process.pid, r"dashboard (web|watch|worker)\b"))
    kube.delete(JOBS, team.namespace, first["name"], uid=first["uuid"])

    eventually(Job.objects.filter(pk=third["id"], status="SUCCEEDED").exists, timeout=90)
    eventually(lambda: loopback.answers(f"{stack.url}/health"))
    spans = [
        Allocation.objects.filter(pk__in=Pod.objects.filter(job_id=job["id"]).values("uid"))
        for job in (first, second, third)
    ]
    assert [len(pods) for pods in spans] == [2, 2, 2]
    for earlier, later in pairwise(spans):
        assert max(pod.ended_at for pod in earlier) <= min(pod.started_at for pod in later)
    assert refused_pods(kube, team.namespace) == []


def test_a_job_that_could_never_fit_is_refused_with_the_numbers(team):
    set_quota(team, gpus=8)

    response = attempt(team.member, team.namespace, workers=3, gpuCount=4)

    assert response.status_code == 400
    assert "It needs 12 GPUs, but the team's quota is 8." in response.json()["detail"]
    assert team.member.jobs(namespace=team.namespace) == []


def test_a_small_job_does_not_pass_a_large_one_but_a_job_without_gpus_does(team):
    set_quota(team, gpus=8)
    _, large, small, plain = (team.submit(gpuCount=n, **NOWHERE) for n in (6, 4, 1, 0))

    assert [job["status"] for job in (large, small, plain)] == ["QUEUING", "QUEUING", "PENDING"]
    assert "Number 2 in line. It needs 1 GPU. Jobs ahead of it come first" in small["reason"]

    stop(team.member, large)

    assert team.member.job(large)["status"] == "STOPPED"
    team.member.wait_for(small, status="PENDING")


def test_priority_comes_before_age(team, kube):
    set_quota(team, gpus=1)
    urgent = create_mirrored(kube, PRIORITY_CLASSES, {"name": unique()}, value=100)["metadata"]
    holder, older = team.submit(gpuCount=1, **NOWHERE), team.submit(gpuCount=1, **NOWHERE)

    newer = team.admin.submit(
        team.namespace, gpuCount=1, priorityClassName=urgent["name"], **NOWHERE
    )

    eventually(lambda: team.member.job(older)["reason"].startswith("Number 2 in line"))

    stop(team.member, holder)

    team.member.wait_for(newer, status="PENDING")
    assert team.member.job(older)["status"] == "QUEUING"


def test_a_job_held_by_its_owners_limit_blocks_nobody_else(team):
    set_quota(team, gpus=8, gpusPerUser=4, gpusByUser={team.teammate.name.upper(): 5})
    _, held = team.submit(gpuCount=3, **NOWHERE), team.submit(gpuCount=4, **NOWHERE)

    theirs = team.teammate.submit(team.namespace, gpuCount=5, **NOWHERE)

    assert f"{team.member.name}'s personal limit has 1 of 4 free" in held["reason"]
    assert theirs["status"] == "PENDING"


def test_a_model_limit_binds_each_job_that_may_land_on_that_model(team):
    set_quota(team, gpusByModel={"h100": 2})
    team.submit(gpuCount=2, **H100)

    named, unnamed = team.submit(gpuCount=1, **H100), team.submit(gpuCount=1)
    elsewhere = team.submit(gpuCount=3, **A100)

    assert "the team's limit for h100 has 0 of 2 free" in named["reason"]
    assert "no node selector ties it to another GPU model" in unnamed["reason"]
    assert elsewhere["status"] != "QUEUING"


def test_small_jobs_do_not_starve_one_that_waits_for_a_model(team):
    set_quota(team, gpusByModel={"h100": 4})
    team.submit(gpuCount=2, **H100)
    team.submit(gpuCount=4, **H100)

    small = team.teammate.submit(team.namespace, gpuCount=1, **H100)

    assert "Jobs ahead of it come first" in small["reason"]


@pytest.mark.parametrize("limit", ["gpus", "gpusPerUser"])
def test_fractions_that_are_asked_for_by_annotation_count(team, limit):
    set_quota(team, **{limit: 3})
    halves = {"gpu-fraction": "0.5", "gpu-fraction-num-devices": "2"}

    first, second = (team.submit(annotations=halves, **NOWHERE) for _ in range(2))

    assert first["status"] == "PENDING"
    assert "It needs 2 GPUs" in second["reason"]


def test_parts_of_cards_count_as_gpus_unless_they_have_a_limit_of_their_own(team):
    set_quota(team, gpus=1, migSlices={"1g.10gb": 4})
    parts = {"nvidia.com/mig-1g.10gb": 4, "nvidia.com/mig-3g.40gb": 2, "amd.com/spx_nps1": 1}

    refusal = attempt(team.member, team.namespace, devices=parts).json()["detail"]

    assert "It needs 3 GPUs, but the team's quota is 1." in refusal


def test_lowering_a_quota_stops_nothing_and_what_no_longer_fits_steps_aside(team, kube):
    set_quota(team, gpus=8)
    holder, large, small = (team.submit(gpuCount=n, **NOWHERE) for n in (8, 6, 2))

    set_quota(team, gpus=4)

    too_large = "It cannot start. It needs 6 GPUs, but the team's quota is 4."
    team.member.wait_for(large, status="QUEUING", reason=too_large)
    assert names_in(kube, JOBS, team.namespace) == [holder["name"]]
    stop(team.member, holder)
    team.member.wait_for(small, status="PENDING")
    set_quota(team, gpus=8)
    team.member.wait_for(large, status="PENDING")


def test_the_jobs_of_someone_who_has_left_do_not_start(team):
    set_quota(team, gpus=1)
    holder = team.lead.submit(team.namespace, gpuCount=1, **NOWHERE)
    orphan = team.submit(gpuCount=1, **NOWHERE)
    behind = team.lead.submit(team.namespace, gpuCount=1, **NOWHERE)

    team.lead.api.delete(f"teams/{team.namespace}/members/{team.member.name}/").raise_for_status()
    stop(team.lead, holder)

    team.lead.wait_for(behind, status="PENDING")
    assert "may no longer submit jobs here" in team.lead.job(orphan)["reason"]
    assert team.lead.api.delete(f"jobs/{orphan['id']}/").status_code == 204


def test_a_job_whose_grant_went_while_it_waited_fails_and_frees_its_quota(team, kube):
    set_quota(team, gpus=1)
    urgent = create_mirrored(kube, PRIORITY_CLASSES, {"name": unique()}, value=1)["metadata"][
        "name"
    ]
    grants = f"teams/{team.namespace}/grants/"
    team.admin.api.put(grants, json={"priorityClasses": [urgent]}).raise_for_status()
    holder, plain = team.submit(gpuCount=1, **NOWHERE), team.submit(gpuCount=1, **NOWHERE)
    favoured = team.submit(gpuCount=1, priorityClassName=urgent)

    team.admin.api.put(grants, json={"priorityClasses": []}).raise_for_status()
    stop(team.member, holder)

    assert urgent in team.member.wait_for(favoured, status="FAILED", uuid=None)["reason"]
    team.member.wait_for(plain, status="PENDING")


def test_pods_made_elsewhere_count_until_they_have_ended(team, kube):
    set_quota(team, gpus=4)
    theirs = batch_job(team.namespace, "theirs", "trap '' TERM; sleep 600", gpus=3)
    theirs["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] = 600
    uid = kube.create(JOBS, theirs)["metadata"]["uid"]
    found = team.member.wait_for(team.member.find(team.namespace, "theirs"), status="RUNNING")

    kube.delete(JOBS, team.namespace, "theirs", uid=uid)
    team.member.wait_for(found, status="STOPPED")
    ours = team.submit(gpuCount=2, **NOWHERE)

    assert "has 1 of 4 free" in ours["reason"]
    kube.json("DELETE", PODS.path(team.namespace), body={"gracePeriodSeconds": 0})
    team.member.wait_for(ours, status="PENDING")


def test_a_deleted_pod_that_a_lost_node_never_ends_stops_counting(team, kube, monkeypatch):
    theirs = batch_job(team.namespace, "theirs", gpus=3)
    theirs["spec"]["template"]["spec"]["nodeName"] = "lost"
    uid = kube.create(JOBS, theirs)["metadata"]["uid"]

    def in_use():
        return ledger.Ledger(team.namespace).used(limits.no_limit())

    eventually(lambda: in_use() == 3)
    monkeypatch.setattr(ledger, "LOST_AFTER", timedelta())
    kube.delete(JOBS, team.namespace, "theirs", uid=uid)

    eventually(lambda: in_use() == 0)
    assert Pod.objects.active().filter(namespace=team.namespace).exists()


def test_a_job_may_grow_only_into_free_quota_and_gives_it_back_if_that_fails(team):
    set_quota(team, gpus=4)
    job = Job.objects.get(pk=team.submit(gpuCount=1, **NOWHERE)["id"])

    def with_workers(workers):
        spec = parse_spec({**job.definition.spec, "workers": workers})
        return submit.plan(spec, job.owner).draft.manifests[0]

    def in_use():
        return team.member.api.get(f"teams/{team.namespace}/quota/").json()["limits"][0]["used"]

    three, four = with_workers(3), with_workers(4)
    with pytest.raises(Clash, match="said no"), admit.readmitted(job, four):
        raise Clash("The cluster said no.")
    assert in_use() == 1
    with admit.readmitted(job, three):
        assert in_use() == 3
    team.submit(gpuCount=1, **NOWHERE)
    with pytest.raises(Clash, match="It needs 1 GPU, and"), admit.readmitted(job, four):
        pass


def test_a_job_that_a_restore_puts_back_in_line_leaves_it_if_it_is_in_the_cluster(team):
    set_quota(team, gpus=4)
    job = team.member.wait_for(team.submit(gpuCount=1, command=UNTIL_STOPPED), status="RUNNING")
    Reservation.objects.filter(job=job["id"]).update(granted_at=None)

    admit.advance(team.namespace)

    assert not Reservation.objects.waiting(team.namespace).exists()
    assert team.member.job(job)["status"] == "RUNNING"
