"""Kubernetes' errors quote what they object to, and a job's reason is read by its whole team."""

import json

import msgspec
import pytest
from django.db import transaction

from cluster.errors import ClusterError
from cluster.events import events_of_job
from cluster.mirrors import registry
from cluster.resources import EVENTS, PODS, Resource
from jobs.kinds.batch import JOBS
from jobs.models import Job
from jobs.policy.masking import MASK
from tests.support.gpus import pod
from tests.support.objects import batch_job
from tests.support.people import unique
from tests.support.quotas import NOWHERE, set_quota
from tests.support.waiting import eventually

GROUP = "admissionregistration.k8s.io"
POLICIES = Resource(GROUP, "v1", "validatingadmissionpolicies", "ValidatingAdmissionPolicy")
BINDINGS = Resource(
    GROUP, "v1", "validatingadmissionpolicybindings", "ValidatingAdmissionPolicyBinding"
)
NOW = "2027-01-01T00:00:00Z"
SECRET = "correct-horse-battery"
SPEC = {"type": "job", "image": "python:3", "command": "sleep 600", "envs": {"HF_TOKEN": SECRET}}
QUOTING = "'no good: ' + object.%s.containers[0].env.filter(e, e.name == 'HF_TOKEN')[0].value"


@pytest.fixture
def start_objecting(kube, team):
    """From its call on, the API server refuses to make or change the team's Jobs, or its pods."""
    name = team.namespace

    def is_refused(resource):
        probe = batch_job(name, "a") if resource is JOBS else pod("a", {}, namespace=name)
        try:
            kube.json("POST", resource.path(name), query={"dryRun": "All"}, body=probe)
        except ClusterError as error:
            return "ValidatingAdmissionPolicy" in str(error)
        return False

    def start(resource=JOBS):
        rule = {
            "apiGroups": [resource.group],
            "apiVersions": ["v1"],
            "resources": [resource.plural],
        }
        message = QUOTING % ("spec.template.spec" if resource is JOBS else "spec")
        policy = {
            "matchConstraints": {
                "resourceRules": [{**rule, "operations": ["CREATE", "UPDATE"]}],
                "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}},
            },
            "validations": [{"expression": "false", "messageExpression": message}],
        }
        kube.create(POLICIES, POLICIES.manifest({"name": name}, spec=policy))
        binding = {"policyName": name, "validationActions": ["Deny"]}
        kube.create(BINDINGS, BINDINGS.manifest({"name": name}, spec=binding))
        eventually(lambda: is_refused(resource))

    return start


def test_the_reason_of_a_job_that_could_not_be_created_in_its_turn(team, start_objecting):
    set_quota(team, gpus=1)
    holder, late = team.submit(**NOWHERE, gpuCount=1), team.submit(**SPEC, gpuCount=1)
    start_objecting()

    team.member.api.delete(f"jobs/{holder['id']}/").raise_for_status()

    seen = team.viewer.wait_for(late, status="FAILED")
    assert f"no good: {MASK}" in seen["reason"]
    assert SECRET not in str(seen)


def test_the_note_of_a_refused_run(team, start_objecting):
    job = {**SPEC, "namespace": team.namespace, "name": "nightly"}
    schedule = team.member.api.post("schedules/", json={"schedule": "@yearly", "job": job}).json()
    start_objecting()

    team.member.api.post(f"schedules/{schedule['id']}/run/").raise_for_status()

    seen = team.viewer.api.get(f"schedules/{schedule['id']}/").json()
    assert seen["lastRun"]["note"].endswith(f"no good: {MASK}"), str(seen["lastRun"])
    assert SECRET not in str(seen)


def test_the_answer_to_a_team_admin_who_changes_the_job(team, start_objecting):
    job = team.member.wait_for(team.submit(**SPEC), status="RUNNING")
    start_objecting()

    answer = team.lead.api.post(f"jobs/{job['id']}/suspend/").json()["detail"]

    assert answer.endswith(f"no good: {MASK}")


@pytest.mark.parametrize("kind", [{}, {"type": "custom-serving", "restApiPort": 8000}], ids=str)
def test_what_a_controller_says_when_it_is_refused_a_pod(team, start_objecting, kind):
    start_objecting(PODS)

    job = team.submit(**SPEC | kind)

    eventually(lambda: "no good" in str(team.viewer.job(job)["events"]))
    eventually(lambda: "no good" in team.viewer.job(job)["reason"])
    assert SECRET not in str(team.viewer.job(job))


def test_an_event_that_is_mirrored_before_its_job(team):
    job = batch_job(team.namespace, "late")
    job["metadata"] |= {"uid": unique(), "resourceVersion": "1", "creationTimestamp": NOW}
    job["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "TOKEN", "value": SECRET}]
    event = {"metadata": job["metadata"], "involvedObject": job["metadata"], "type": "Warning"}
    event["message"] = f"A webhook denied the request: {SECRET}"

    with transaction.atomic():
        for resource, body in ((EVENTS, event), (JOBS, job)):
            mirror = registry[resource.name]
            mirror.save([mirror.parse(msgspec.Raw(json.dumps(body)), resource)])

        row = Job.objects.get(namespace=team.namespace)
        assert events_of_job(row.pk).get().message == f"A webhook denied the request: {MASK}"
        assert SECRET not in row.reason
        transaction.set_rollback(True)
