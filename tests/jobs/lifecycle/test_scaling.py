"""No operator runs here, so the tests write its part."""

from datetime import timedelta

import pytest
from django.utils import timezone

from cluster.resources import PODS
from core.errors import Clash
from jobs.admission.models import Reservation
from jobs.kinds.batch import JOBS
from jobs.kinds.dlrover import ELASTIC_JOBS
from jobs.kinds.dlrover_plans import JOB_LABEL, SCALE_PLANS
from jobs.kinds.elastic_training import TRAINING_JOBS
from jobs.kinds.elastic_training_orders import SCALE_INS, SCALE_OUTS
from jobs.kinds.pytorch import PYTORCH_JOBS
from jobs.kinds.scaling import Resize
from jobs.lifecycle import scaling
from jobs.models import Job
from tests.support.crds import installed, minimal_crd, upstream_crd
from tests.support.html import text_of
from tests.support.objects import reference_to
from tests.support.quotas import NOWHERE, attempt, set_quota
from tests.support.waiting import eventually

ELASTIC = {"workers": 2, "minWorkers": 1, "maxWorkers": 4, "gpuCount": 1, **NOWHERE}


def scale(who, job, **request):
    return who.api.post(f"jobs/{job['id']}/scale/", json=request)


def scalability(who, job):
    return who.api.get(f"jobs/{job['id']}/scale/").json()


def grant(team, **grants):
    team.admin.api.put(f"teams/{team.namespace}/grants/", json=grants).raise_for_status()


def all_of(kube, resource, team):
    return kube.json("GET", resource.path(team.namespace))["items"]


def test_a_job_scales_within_its_bounds_and_the_quota(team, kube):
    set_quota(team, gpus=3)
    job = team.submit(type="pytorchjob", **ELASTIC)

    for workers, status, why in [(5, 400, "1 to 4"), (2, 400, "already"), (4, 409, "no quota")]:
        refused = scale(team.member, job, workers=workers)
        assert (refused.status_code, why in refused.text) == (status, True)
    assert kube.get(JOBS, team.namespace, job["name"])["spec"]["parallelism"] == 2
    assert scale(team.member, job, workers=3).status_code == 202

    assert attempt(team.member, team.namespace, gpuCount=1).json()["status"] == "QUEUING"
    team.member.wait_for(job, requestGPUs=3)


def test_a_job_that_lost_its_grant_may_shrink_but_not_grow(team):
    grant(team, hostNamespaces=True)
    job = team.submit(type="pytorchjob", useHostIPC=True, **ELASTIC)
    grant(team, hostNamespaces=False)

    assert "host's IPC" in scale(team.member, job, workers=3).json()["detail"]
    assert scale(team.member, job, workers=1).status_code == 202


def test_a_job_that_ends_while_it_is_scaled_keeps_no_quota(team, kube, monkeypatch):
    job = team.submit(type="pytorchjob", **ELASTIC)

    def fail_meanwhile(_):
        kube.patch(JOBS, team.namespace, job["name"], {"spec": {"activeDeadlineSeconds": 1}})
        team.member.wait_for(job, status="FAILED")
        return []

    monkeypatch.setattr(scaling, "save_logs", fail_meanwhile)
    with pytest.raises(Clash, match="It has finished"):
        scaling.scale(Job.objects.get(pk=job["id"]), team.member.user, Resize(workers=3))

    assert not Reservation.objects.filter(job=job["id"])


def test_a_job_of_fixed_size_says_so(team):
    job = team.submit(type="pytorchjob", workers=2, **NOWHERE)

    assert "not submitted as an elastic job" in scale(team.member, job, workers=3).text
    eventually(lambda: "elastic" in scalability(team.member, job)["whyNot"])


def test_an_elastic_pytorchjob_changes_its_replicas(team, kube):
    with installed(kube, minimal_crd(PYTORCH_JOBS)):
        job = team.submit(type="pytorchjob", **ELASTIC)

        assert scale(team.member, job, workers=5).status_code == 400
        assert scale(team.member, job, workers=4).status_code == 202

        team.member.wait_for(job, requestGPUs=4)


def test_a_trainingjob_scales_by_one_difference_at_a_time(team, kube, shared):
    resources = (TRAINING_JOBS, SCALE_OUTS, SCALE_INS)
    crds = [upstream_crd(shared / "crds/et-operator", each) for each in resources]
    script = {"script": "/scale.sh", "timeout": "2m", "retry": 1, "envs": {"A": "b"}}

    def report(resource, name, condition, **status):
        conditions = [{"type": condition, "status": "True"}]
        status |= {"conditions": conditions, "replicaStatuses": {}, "restartCount": 0}
        kube.patch(resource, team.namespace, name, {"status": status}, "status")

    with installed(kube, *crds):
        job = team.submit(type="etjob", envs={"HF_TOKEN": "hush"}, **ELASTIC)
        assert scale(team.lead, job, workers=4, **script).status_code == 403
        assert scale(team.member, job, workers=4, **script).status_code == 202

        [order] = all_of(kube, SCALE_OUTS, team)
        assert order["spec"] == {
            "selector": {"name": job["name"]},
            "toAdd": {"count": 2},
            "script": "/scale.sh",
            "timeout": 120,
            "backoffLimit": 1,
            "env": [{"name": "A", "value": "b"}],
        }
        assert "has not finished" in scale(team.member, job, workers=3).text
        report(TRAINING_JOBS, job["name"], "Running", targetWorkers=list("abcd"))
        report(SCALE_OUTS, order["metadata"]["name"], "ScaleSucceeded")
        team.member.wait_for(job, requestGPUs=4)

        assert scale(team.lead, job, workers=1).status_code == 202
        assert all_of(kube, SCALE_INS, team)[0]["spec"]["toDelete"] == {"count": 3}
        expected = [(["Remove 3 workers"], True), (["Add 2 workers"], False)]
        orders = lambda: scalability(team.member, job)["orders"]  # noqa: E731
        eventually(lambda: [(o["entries"], o["isPending"]) for o in orders()] == expected)


class TestDlrover:
    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def crds(cls, kube, shared):
        crds = [upstream_crd(shared / "crds/dlrover", each) for each in (ELASTIC_JOBS, SCALE_PLANS)]
        with installed(kube, *crds):
            yield

    @pytest.fixture
    def job(self, team):
        grant(team, serviceAccounts=["default"])
        set_quota(team, gpus=4)
        servers = {"distributionStrategy": "ParameterServerStrategy", "ps": {"replicas": 1}}
        return team.submit(type="elasticjob", workers=2, gpuCount=1, **servers, **NOWHERE)

    def test_quota_follows_a_plan_though_the_spec_does_not(self, team, kube, job):
        assert scale(team.member, job, workers=5).status_code == 409
        servers = {"replicas": 2, "memory": "2 GiB"}
        assert scale(team.member, job, workers=4, ps=servers).status_code == 202

        [plan] = all_of(kube, SCALE_PLANS, team)
        assert plan["metadata"]["labels"] == {JOB_LABEL: job["name"], "scale-type": "manual"}
        assert plan["spec"]["replicaResourceSpecs"] == {
            "worker": {"replicas": 4},
            "ps": {"replicas": 2, "resource": {"memory": "2Gi"}},
        }
        owner = plan["metadata"]["ownerReferences"][0] | {"blockOwnerDeletion": True}
        taken = {"metadata": {"ownerReferences": [owner]}}
        kube.patch(SCALE_PLANS, team.namespace, plan["metadata"]["name"], taken)
        team.member.wait_for(job, requestGPUs=4)
        kube.patch(
            ELASTIC_JOBS, team.namespace, job["name"], {"status": {"phase": "Scaling"}}, "status"
        )
        team.member.wait_for(job, status="SCALING", requestGPUs=4)
        long_ago = timezone.now() - timedelta(hours=1)
        Reservation.objects.filter(job=job["id"]).update(granted_at=long_ago)
        assert attempt(team.member, team.namespace, gpuCount=1).json()["status"] == "QUEUING"

    def test_only_the_jobs_own_pods_migrate(self, team, kube, job):
        made = kube.get(ELASTIC_JOBS, team.namespace, job["name"])
        metadata = {
            "name": "old-ps-0",
            "namespace": team.namespace,
            "labels": {"elasticjob.dlrover/replica-type": "ps"},
            "ownerReferences": [reference_to(made)],
        }
        pod = made["spec"]["replicaSpecs"]["ps"]["template"]["spec"]
        kube.create(PODS, PODS.manifest(metadata, spec=pod))
        eventually(lambda: team.member.job(job)["instances"])
        size = {"cpu": "4", "memory": "8Gi"}

        replies = [
            scale(team.member, job, workers=2, migratePods=[{"name": name, **size}])
            for name in ("stranger", "old-ps-0")
        ]

        assert [reply.status_code for reply in replies] == [400, 202]
        [plan] = all_of(kube, SCALE_PLANS, team)
        assert plan["spec"]["migratePods"] == [{"name": "old-ps-0", "resource": size}]

    def test_the_page_shows_plans_made_elsewhere(self, team, kube, job):
        spec = {
            "ownerJob": job["name"],
            "createPods": [{"name": "new-0", "resource": {"cpu": "2"}}],
            "removePods": [{"name": "old-0"}],
            "psHosts": ["ps-0:2222"],
        }
        metadata = {"name": "auto", "namespace": team.namespace, "labels": {"scale-type": "auto"}}
        kube.create(SCALE_PLANS, SCALE_PLANS.manifest(metadata, spec=spec))
        done = {"phase": "Succeeded", "finishTime": "2026-01-01T00:00:00Z"}
        kube.patch(SCALE_PLANS, team.namespace, "auto", {"status": done}, "status")

        def shown():
            return text_of(team.viewer.web.get(f"/jobs/{job['id']}/"), "#job-orders")

        eventually(lambda: "Succeeded" in shown())
        for entry in ("Create new-0 (cpu 2)", "Remove old-0", "Parameter servers at ps-0:2222"):
            assert entry in shown()
