from datetime import timedelta
from uuid import uuid4

import pytest
from django.utils import timezone

from cluster.errors import ClusterError
from cluster.resources import SERVICES, Resource
from jobs.lifecycle import bulk
from jobs.models import Job
from tests.support.objects import names_in
from tests.support.quotas import NOWHERE
from tests.support.waiting import eventually

POLICIES, BINDINGS = (
    Resource("admissionregistration.k8s.io", "v1", plural, kind)
    for plural, kind in [
        ("validatingadmissionpolicies", "ValidatingAdmissionPolicy"),
        ("validatingadmissionpolicybindings", "ValidatingAdmissionPolicyBinding"),
    ]
)


def in_bulk(who, action, *jobs):
    ids, results = [job["id"] for job in jobs], []
    while ids:
        reply = who.api.post("jobs/bulk/", json={"action": action, "ids": ids}).json()
        ids, results = reply["remaining"], results + reply["results"]
    return [(each["name"], each["ok"], each["detail"]) for each in results]


def test_each_named_job_gets_its_own_result_and_no_other_is_touched(team, make_team):
    mine, spared = team.submit(name="mine", **NOWHERE), team.submit(**NOWHERE)
    theirs = team.teammate.submit(team.namespace, name="theirs", **NOWHERE)
    foreign = make_team().submit(**NOWHERE)

    results = in_bulk(team.member, "stop", theirs, foreign, {"id": str(uuid4())}, mine, mine)

    assert results == [
        ("theirs", False, "Only the job's owner or a team admin may do that."),
        *[(None, False, "There is no such job.")] * 2,
        ("mine", True, ""),
    ]
    statuses = [team.admin.job(job)["status"] for job in (mine, spared, theirs, foreign)]
    assert statuses == ["STOPPED", "PENDING", "PENDING", "PENDING"]


def test_a_call_that_runs_out_of_time_returns_the_rest(team, monkeypatch):
    ids = [team.submit(**NOWHERE)["id"] for _ in range(2)]
    monkeypatch.setattr(bulk, "SECONDS_PER_CALL", 0)

    reply = bulk.run(bulk.Batch(action="resume", ids=ids), team.member.user)

    assert [str(each) for each in (reply.results[0].id, *reply.remaining)] == ids


def test_pruning_takes_only_old_finished_jobs_that_the_user_controls(team):
    old, recent = team.submit(name="old", **NOWHERE), team.submit(**NOWHERE)
    theirs = team.teammate.submit(team.namespace, name="theirs", **NOWHERE)
    unfinished = team.submit(name="unfinished", **NOWHERE)
    in_bulk(team.lead, "stop", old, recent, theirs)
    aged = Job.objects.filter(pk__in=[old["id"], theirs["id"]])
    eventually(lambda: not aged.filter(removed_at=None).exists())
    aged.update(finished_at=timezone.now() - timedelta(days=8))

    def prunable(who):
        found = who.api.get("jobs/prunable/", params={"olderThan": "7 days"}).json()["results"]
        return {job["name"] for job in found}

    assert [prunable(who) for who in (team.member, team.lead, team.viewer)] == [
        {"old"},
        {"old", "theirs"},
        set(),
    ]
    assert in_bulk(team.member, "prune", old, unfinished) == [
        ("old", True, ""),
        ("unfinished", False, "It has not finished."),
    ]
    assert prunable(team.lead) == {"theirs"}


@pytest.mark.parametrize(("age", "advice"), [("30", "30d for days"), ("soon", "length of time")])
def test_an_unclear_age_is_questioned(team, age, advice):
    assert advice in team.member.web.get("/jobs/prune/", params={"olderThan": age}).text


def test_a_delete_that_half_fails_says_what_is_left_and_can_be_repeated(team, kube):
    job = team.submit(type="pytorchjob", name="stuck", **NOWHERE)
    name = team.namespace
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["services"]}
    policy = {
        "matchConstraints": {"resourceRules": [{**rule, "operations": ["DELETE"]}]},
        "validations": [{"expression": f"request.namespace != '{name}'", "message": "Kept"}],
    }
    kube.create(POLICIES, POLICIES.manifest({"name": name}, spec=policy))
    binding = {"policyName": name, "validationActions": ["Deny"]}
    kube.create(BINDINGS, BINDINGS.manifest({"name": name}, spec=binding))

    def is_enforced():
        try:
            kube.json("DELETE", SERVICES.path(name, "stuck"), body={"dryRun": ["All"]})
        except ClusterError:
            return True

    try:
        eventually(is_enforced)
        for _ in range(2):
            failed = team.member.api.delete(f"jobs/{job['id']}/")
            assert "the Service “stuck” may still be there" in failed.json()["detail"]
            reason = f"Stopped by {team.member.name}."
            team.member.wait_for(job, status="STOPPED", reason=reason, deletedAt=None)
    finally:
        for resource in (BINDINGS, POLICIES):
            kube.json("DELETE", resource.path("", name))

    eventually(lambda: team.member.api.delete(f"jobs/{job['id']}/").status_code == 204)
    assert names_in(kube, SERVICES, name) == team.member.jobs() == []
