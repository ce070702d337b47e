from datetime import timedelta

from django.db.models import F

from jobs.kinds.batch import JOBS
from jobs.kinds.volcano import COMMANDS, VOLCANO_JOBS
from jobs.models import Job
from teams.quotas.actions import WORKLOADS
from tests.support.crds import installed, upstream_crd
from tests.support.logs import log_of
from tests.support.objects import reference_to
from tests.support.quotas import NOWHERE, UNTIL_STOPPED, set_quota, stop
from tests.support.waiting import eventually


def ask(who, job, action):
    return who.api.post(f"jobs/{job['id']}/{action}/")


def test_suspending_keeps_the_logs_frees_the_gpus_and_stops_the_clock(team):
    member = team.member
    job = team.submit(gpuCount=1, command=f"echo epoch; {UNTIL_STOPPED}")
    eventually(lambda: "epoch" in log_of(member, job))

    assert ask(member, job, "suspend").status_code == 202

    member.wait_for(job, status="SUSPENDED", allocatedGPUs=0)
    eventually(lambda: not Job.objects.get(pk=job["id"]).pods.present().exists())
    assert "epoch" in log_of(member, job)
    hour = timedelta(hours=1)
    Job.objects.filter(pk=job["id"]).update(
        started_at=F("started_at") - hour, paused_at=F("paused_at") - hour
    )
    assert int(member.job(job)["duration"][:-1]) < 600

    assert ask(member, job, "resume").status_code == 202

    assert int(member.wait_for(job, status="RUNNING", allocatedGPUs=1)["duration"][:-1]) < 600
    assert Job.objects.get(pk=job["id"]).paused_seconds > 3590
    assert ask(member, job, "resume").json()["detail"] == "It is not suspended."


def test_a_suspended_job_gives_up_its_quota_and_needs_it_back_to_resume(team, kube):
    set_quota(team, gpus=2)
    first, second = (team.submit(gpuCount=2, **NOWHERE) for _ in range(2))
    assert ask(team.member, second, "suspend").json()["detail"] == "It is not in the cluster yet."

    ask(team.member, first, "suspend")
    team.member.wait_for(second, status="PENDING")

    refused = ask(team.member, first, "resume")
    assert (refused.status_code, "no quota" in refused.text) == (409, True)
    assert kube.get(JOBS, team.namespace, first["name"])["spec"]["suspend"] is True
    stop(team.member, second)
    eventually(lambda: ask(team.member, first, "resume").status_code == 202)
    team.member.wait_for(first, status="PENDING")


def test_a_job_in_kueue_is_paused_through_its_workload(team, kube, shared):
    workloads, namespace = WORKLOADS[0], team.namespace
    with installed(kube, upstream_crd(shared / "crds/kueue", workloads)):
        set_quota(team, kueueQueue="main")
        job = team.submit(**NOWHERE)
        made = kube.patch(JOBS, namespace, job["name"], {"spec": {"suspend": True}})
        team.member.wait_for(job, status="QUEUING")
        assert "no Workload" in ask(team.member, job, "suspend").json()["detail"]
        metadata = {"name": "w", "namespace": namespace, "ownerReferences": [reference_to(made)]}
        pods = {"name": "main", "count": 1, "template": {"spec": made["spec"]["template"]["spec"]}}
        kube.create(workloads, workloads.manifest(metadata, spec={"podSets": [pods]}))

        eventually(lambda: ask(team.member, job, "suspend").status_code == 202)
        team.member.wait_for(job, status="SUSPENDED")
        ask(team.member, job, "resume")

        team.member.wait_for(job, status="QUEUING")
        assert kube.get(JOBS, namespace, job["name"])["spec"]["suspend"] is True


def test_a_volcano_job_is_suspended_and_resumed_by_commands(team, kube, shared):
    crds = [upstream_crd(shared / "crds/volcano", each) for each in (VOLCANO_JOBS, COMMANDS)]
    with installed(kube, *crds):
        job = team.submit(type="volcanojob")

        eventually(lambda: ask(team.member, job, "suspend").status_code == 202)
        aborted = {"status": {"state": {"phase": "Aborted"}}}
        kube.patch(VOLCANO_JOBS, team.namespace, job["name"], aborted, "status")
        team.member.wait_for(job, status="SUSPENDED")
        ask(team.member, job, "resume")

        commands = kube.json("GET", COMMANDS.path(team.namespace))["items"]
        assert [(each["action"], each["target"]["uid"]) for each in commands] == [
            ("AbortJob", job["uuid"]),
            ("ResumeJob", job["uuid"]),
        ]
