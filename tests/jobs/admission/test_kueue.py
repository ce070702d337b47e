"""Kueue's own CRD, with no controller: the test plays its part."""

from django.utils import timezone

from cluster.models import Pod
from cluster.pod_facts import PodFacts
from jobs.diagnosis.glance import glance
from jobs.kinds.base import QUEUE_LABEL
from jobs.kinds.batch import JOBS
from jobs.models import Job
from jobs.status import Report, Status
from teams.quotas.actions import WORKLOADS
from tests.support.crds import installed, minimal_crd, upstream_crd
from tests.support.objects import reference_to
from tests.support.quotas import NOWHERE, set_quota, stop
from tests.support.waiting import eventually

WORKLOAD = WORKLOADS[0]


def test_a_team_on_kueue_skips_our_line_and_sees_kueues_verdict(team, kube, shared):
    namespace = team.namespace

    def say(kind, status, message):
        condition = {"type": kind, "status": status, "reason": "Pending", "message": message}
        conditions = [condition | {"lastTransitionTime": "2026-01-01T00:00:00Z"}]
        kube.patch(WORKLOAD, namespace, "w", {"status": {"conditions": conditions}}, "status")

    with installed(kube, upstream_crd(shared / "crds/kueue", WORKLOAD)):
        set_quota(team, gpus=2, kueueQueue="main")
        _, job = team.submit(gpuCount=2, **NOWHERE), team.submit(gpuCount=2, **NOWHERE)
        made = kube.patch(JOBS, namespace, job["name"], {"spec": {"suspend": True}})
        assert made["metadata"]["labels"][QUEUE_LABEL] == "main"
        waiting = "Waiting for Kueue's verdict in the queue main."
        team.member.wait_for(job, status="QUEUING", reason=waiting)

        metadata = {"name": "w", "namespace": namespace, "ownerReferences": [reference_to(made)]}
        pods = {"name": "main", "count": 1, "template": {"spec": made["spec"]["template"]["spec"]}}
        kube.create(WORKLOAD, WORKLOAD.manifest(metadata, spec={"podSets": [pods]}))
        say("QuotaReserved", "False", "insufficient unused quota, 2 more needed")
        verdict = "Kueue says: insufficient unused quota, 2 more needed."
        team.member.wait_for(job, status="QUEUING", reason=verdict)

        kube.patch(WORKLOAD, namespace, "w", {"spec": {"active": False}})
        team.member.wait_for(job, status="SUSPENDED")

        kube.patch(WORKLOAD, namespace, "w", {"spec": {"active": True}})
        say("Admitted", "True", "The workload is admitted")
        team.member.wait_for(job, reason="Kueue has admitted it, and is about to start it.")
        kube.patch(JOBS, namespace, job["name"], {"spec": {"suspend": False}})
        team.member.wait_for(job, status="PENDING")


def test_jobs_that_wait_when_a_team_changes_queues_neither_jump_nor_get_lost(team, kube):
    with installed(kube, minimal_crd(WORKLOAD)):
        set_quota(team, gpus=4)
        holder, waiting = team.submit(gpuCount=4, **NOWHERE), team.submit(gpuCount=3, **NOWHERE)

        set_quota(team, kueueQueue="main")

        eventually(lambda: team.member.job(waiting)["uuid"])
        made = kube.patch(JOBS, team.namespace, waiting["name"], {"spec": {"suspend": True}})
        assert made["metadata"]["labels"][QUEUE_LABEL] == "main"
        team.member.wait_for(waiting, reason="Waiting for Kueue's verdict in the queue main.")
        stop(team.member, holder)

        set_quota(team, kueueQueue="")

        newer = team.submit(gpuCount=2, **NOWHERE)
        eventually(lambda: "has 1 of 4 free" in team.member.job(newer)["reason"])
        stop(team.member, waiting)
        team.member.wait_for(newer, status="PENDING")


def test_a_service_whose_pods_kueue_gates_is_said_to_wait_in_its_queue():
    job = Job(type="custom-serving", status=Status.PENDING, report=Report(queue="main"))
    gated = Pod(phase="Pending", facts=PodFacts(timezone.now(), "SchedulingGated", []))

    assert glance(job, [gated], {}).summary == "Waiting for Kueue's verdict in the queue main."
