"""What a person does with a job, and what they should see, whichever operator runs it."""

import json

from cluster.resources import PODS
from tests.operators.harness import patiently
from tests.support.logs import log_of
from tests.support.objects import names_in
from tests.support.quotas import UNTIL_STOPPED

TALKS = f"echo started; {UNTIL_STOPPED}"


def reaches(team, job, **expected):
    def matching():
        found = team.member.job(job)
        assert {name: found[name] for name in expected} == expected, json.dumps(found, indent=1)
        return found

    return patiently(matching)


def act(team, job, action, **body):
    reply = team.member.api.post(f"jobs/{job['id']}/{action}/", json=body)
    assert reply.is_success, reply.text


def members(job):
    """Its running pods, the chief first."""
    running = (each for each in job["instances"] if each["status"] == "Running")
    return [f"{each['role']}-{each['index']}" for each in running]


def runs(team, job, pods, gpus):
    patiently(lambda: members(team.member.job(job)) == pods)
    reaches(team, job, status="RUNNING", requestGPUs=gpus, allocatedGPUs=gpus)


def says(team, job, text, **query):
    patiently(lambda: text in log_of(team.member, job, **query))


def succeeds(team, **spec):
    job = team.submit(command="echo done", **spec)
    reaches(team, job, status="SUCCEEDED", allocatedGPUs=0)
    says(team, job, "done")
    return job


def fails(team, **spec):
    job = team.submit(command="echo broken; exit 3", **spec)
    reaches(team, job, status="FAILED", allocatedGPUs=0)
    shows_why_it_failed(team, job)
    return job


def shows_why_it_failed(team, job):
    says(team, job, "broken")

    def names_the_cause():
        diagnosis = team.member.job(job)["diagnosis"]
        assert "code 3" in diagnosis["summary"]
        return not diagnosis["provisional"]

    patiently(names_the_cause)


def suspends_and_resumes(team, job, pods, gpus):
    act(team, job, "suspend")
    reaches(team, job, status="SUSPENDED", allocatedGPUs=0)
    says(team, job, "started")
    act(team, job, "resume")
    runs(team, job, pods, gpus)


def is_deleted(team, kube, job):
    team.member.api.delete(f"jobs/{job['id']}/").raise_for_status()
    patiently(lambda: not names_in(kube, PODS, team.namespace))
    reaches(team, job, status="STOPPED", allocatedGPUs=0)
    says(team, job, "started")
