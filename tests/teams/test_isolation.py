import hashlib

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from jobs.kinds.batch import JOBS
from teams.models import User
from tests.support.html import text_of
from tests.support.isolation import isolate
from tests.support.objects import batch_job
from tests.support.people import assert_closes, receive_until, unique


@pytest.fixture
def isolated(kube, team):
    isolate(kube, team)
    return team


def names(jobs):
    return sorted(job["name"] for job in jobs)


def test_members_see_only_their_own_jobs_and_team_admins_all(isolated):
    team = isolated
    theirs = team.teammate.submit(team.namespace, name="not-mine", gpuCount=100)
    team.submit(name="my-own", gpuCount=100)

    assert names(team.member.jobs()) == ["my-own"]
    assert names(team.viewer.jobs()) == []
    assert names(team.lead.jobs()) == ["my-own", "not-mine"]
    assert text_of(team.member.web.get("/jobs/"), "#job-list .tabs a:first-child span") == "1"
    assert "not-mine" not in team.member.web.get("/").text
    assert "not-mine" not in receive_until(team.member.socket("/ws/jobs/"), "my-own")
    for path in ("/jobs/{}/", "/jobs/{}/manifest/", "/api/v1/jobs/{}/", "/api/v1/jobs/{}/logs/"):
        assert team.member.web.get(path.format(theirs["id"])).status_code == 404


def test_isolation_follows_the_label_and_ends_open_sockets(team, kube):
    job = team.submit(gpuCount=100)
    socket = team.teammate.socket(f"/ws/jobs/{job['id']}/")

    isolate(kube, team)
    assert_closes(socket, 4403)

    isolate(kube, team, None)
    assert names(team.teammate.jobs()) == [job["name"]]


def test_scopes_are_shared_unless_isolated_and_cost_one_query(team, kube):
    def scope_of(who):
        user = User.objects.get(pk=who.user.pk)
        with CaptureQueriesContext(connection) as queries:
            scope = user.access.scope
        assert len(queries) == 1
        return scope

    shared = scope_of(team.member)
    assert scope_of(team.viewer) == scope_of(team.lead) == shared

    isolate(kube, team)

    assert scope_of(team.member) != scope_of(team.teammate)
    assert scope_of(team.lead) == shared


def test_a_kubernetes_name_links_arena_jobs_made_before_and_after_it_was_set(isolated, kube):
    team, name = isolated, f"system:serviceaccount:x:{unique()}"
    label = {"labels": {"arena.kubeflow.org/uid": hashlib.md5(name.encode()).hexdigest()}}
    annotation = {"annotations": {"arena.kubeflow.org/username": name}}
    profile = f"users/{team.member.name}/"

    def made_with_arena(job_name, metadata):
        kube.create(JOBS, batch_job(team.namespace, job_name, metadata=metadata, suspend=True))
        return team.lead.find(team.namespace, job_name)

    assert made_with_arena("before", label)["owner"] is None
    made_with_arena("nobodys", {})
    team.admin.api.patch(profile, json={"kubernetesName": name})
    assert made_with_arena("after", annotation)["owner"] == team.member.name
    assert names(team.member.jobs()) == ["after", "before"]

    team.admin.api.patch(profile, json={"kubernetesName": ""})
    assert team.member.jobs() == []


def test_our_record_of_the_owner_beats_a_label(team, kube):
    name, job = unique(), team.submit(gpuCount=100)
    team.admin.api.patch(f"users/{team.teammate.name}/", json={"kubernetesName": name})
    claim = {"annotations": {"arena.kubeflow.org/username": name}}

    kube.patch(JOBS, team.namespace, job["name"], {"metadata": claim, "spec": {"suspend": True}})

    assert team.member.wait_for(job, status="SUSPENDED")["owner"] == team.member.name
