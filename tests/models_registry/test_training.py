from unittest.mock import patch

from cluster.resources import Resource
from jobs import progress
from jobs.kinds.batch import JOBS
from jobs.models import Job
from models_registry import ledger
from models_registry.models import ModelVersion
from tests.support.html import texts_of
from tests.support.isolation import isolate
from tests.support.objects import batch_job
from tests.support.quotas import NOWHERE, set_quota
from tests.support.registry import Registry
from tests.support.waiting import eventually

SERVICES = Resource("", "v1", "services", "Service")
MODEL = {"modelName": "bert", "modelSource": "pvc://models/bert"}


def test_a_version_is_ready_only_if_its_job_succeeds(team):
    registry = Registry(team.member)
    good, bad = team.submit(**MODEL), team.submit(**MODEL, command="false")
    stuck = team.submit(**MODEL, gpuCount=100)
    assert registry.version("bert", 3)["status"] == "PENDING_REGISTRATION"
    alias = registry.ask("POST", "registered-models/alias", name="bert", version=3, alias="best")
    assert "not ready" in alias.text

    team.member.api.post(f"jobs/{stuck['id']}/stop/").raise_for_status()
    for job, status in ((good, "SUCCEEDED"), (bad, "FAILED"), (stuck, "STOPPED")):
        team.member.wait_for(job, status=status)

    assert [registry.version("bert", number)["status"] for number in (1, 2, 3)] == [
        *("READY", "FAILED_REGISTRATION", "FAILED_REGISTRATION")
    ]
    latest = registry.do("GET", "registered-models/alias", name="bert", alias="latest")
    assert latest["model_version"]["version"] == "1"
    assert latest["model_version"]["source"] == "pvc://models/bert"


def test_a_job_that_waits_for_quota_has_one_version_all_along(team):
    set_quota(team, gpus=1)
    holder = team.submit(gpuCount=1, **NOWHERE)
    waiting = team.submit(**MODEL, gpuCount=1)
    statuses = ModelVersion.objects.filter(model__namespace=team.namespace).values_list("status")
    assert (waiting["status"], list(statuses.all())) == ("QUEUING", [("PENDING_REGISTRATION",)])

    team.member.api.post(f"jobs/{holder['id']}/stop/").raise_for_status()

    team.member.wait_for(waiting, status="SUCCEEDED")
    assert list(statuses.all()) == [("READY",)]


def test_a_submission_that_the_cluster_refuses_registers_nothing(team, kube):
    taken = {"name": "taken", "namespace": team.namespace}
    kube.create(SERVICES, SERVICES.manifest(taken, spec={"clusterIP": "None"}))
    spec = {"type": "pytorchjob", "image": "python:3", "command": "true", "workers": 2}

    assert team.member.api.post("jobs/", json=spec | taken | MODEL).status_code == 409
    assert Registry(team.member).names() == []


def test_a_fault_in_the_registry_does_not_hold_up_the_job_and_is_made_good(team):
    job = team.submit(**MODEL, gpuCount=100)
    team.member.wait_for(job, status="PENDING")

    with patch.object(ledger, "note", side_effect=RuntimeError), progress.editing(job["id"]) as row:
        row.stopped_at = row.created_at

    assert Job.objects.get(pk=job["id"]).status == "STOPPED"
    registry = Registry(team.member)
    eventually(lambda: registry.version("bert", 1)["status"] == "FAILED_REGISTRATION")


def test_a_job_made_elsewhere_is_linked_by_its_labels_even_after_a_rename(team, kube):
    registry = Registry(team.member)
    registry.create("bert")
    registry.add("bert")
    body = batch_job(team.namespace, "by-arena", gpus=100)
    body["metadata"]["labels"] = {"modelName": "bert", "modelVersion": "1"}
    kube.create(JOBS, body)
    job = team.member.find(team.namespace, "by-arena")
    registry.do("POST", "registered-models/rename", name="bert", new_name="roberta")

    page = team.viewer.web.get(f"/models/of-job/{job['id']}/", follow_redirects=True)

    assert texts_of(page, "h1, #made-by .subject a") == ["roberta v1", "by-arena"]
    isolate(kube, team)
    assert "by-arena" not in team.viewer.web.get(page.url).text
