"""Each operator's way of saying how a job is doing."""

import pytest
import yaml

from jobs import kinds
from jobs.kinds import BY_TYPE, WITH_FORMS, parse_spec
from jobs.kinds.base import Site

LEAST = {"name": "a", "namespace": "b", "image": "c", "command": "d", "jar": "e", "runtime": "f"}

KUBEFLOW_STORIES = [
    ("", "PENDING"),
    ("Created", "PENDING"),
    ("Created Running", "RUNNING"),
    ("Created Running=False Succeeded", "SUCCEEDED"),
    ("Created Running=False Failed", "FAILED"),
    ("Created Restarting", "RESTARTING"),
    ("Created Running=False Suspended", "SUSPENDED"),
    ("Created Suspended Running=False", "SUSPENDED"),
    ("Created Running=False Suspended=False", "PENDING"),
    ("Created Suspended=False Running", "RUNNING"),
]


def conditions(story):
    steps = (step.partition("=") for step in story.split())
    return {"conditions": [{"type": name, "status": status or "True"} for name, _, status in steps]}


def report(name, status, version=None):
    kind = WITH_FORMS[name]
    site = Site({}, {kind.resources[0].name: version or kind.resources[0].version})
    given = {key: value for key, value in LEAST.items() if key in kind.spec_type.model_fields}
    _, body = kinds.build(parse_spec({"type": name, "workers": 3, **given}), site)[0]
    return kind.report({**body, "status": status})


@pytest.mark.parametrize("name", ["pytorchjob", "tfjob", "paddlejob", "mpijob"])
def test_the_stories_of_kubeflows_operators(name):
    told = [(story, report(name, conditions(story)).status) for story, _ in KUBEFLOW_STORIES]

    assert told == KUBEFLOW_STORIES


@pytest.mark.parametrize(
    ("name", "status", "meaning"),
    [
        ("job", {"active": 2}, "RUNNING"),
        ("job", {"failed": 1, "active": 2}, "RESTARTING"),
        ("job", {"failed": 1, "active": 2, "succeeded": 1}, "RUNNING"),
        ("job", conditions("FailureTarget"), "FAILED"),
        ("job", conditions("SuccessCriteriaMet Complete"), "SUCCEEDED"),
        ("job", conditions("Suspended"), "SUSPENDED"),
        ("trainjob", conditions("Suspended=False"), "RUNNING"),
        ("trainjob", conditions("Complete"), "SUCCEEDED"),
        ("trainjob", conditions("Failed"), "FAILED"),
        ("elasticjob", {"phase": "Created", "status": conditions("Created")}, "PENDING"),
        ("elasticjob", {"phase": "Scaling"}, "SCALING"),
        ("elasticjob", {"phase": "Succeeded", "status": conditions("Pending")}, "SUCCEEDED"),
        ("etjob", {"phase": "Created"}, "PENDING"),
        ("etjob", {"phase": "Scaling"}, "SCALING"),
        ("deepspeedjob", {"phase": "Failed"}, "FAILED"),
        ("volcanojob", {"state": {"phase": "Completing"}}, "RUNNING"),
        ("volcanojob", {"state": {"phase": "Completed"}}, "SUCCEEDED"),
        ("volcanojob", {"state": {"phase": "Aborted"}}, "SUSPENDED"),
        ("volcanojob", {"state": {"phase": "Terminated"}}, "FAILED"),
        ("sparkjob", {"applicationState": {"state": "SUBMITTED"}}, "PENDING"),
        ("sparkjob", {"applicationState": {"state": "FAILING"}}, "RUNNING"),
        ("sparkjob", {"applicationState": {"state": "SUBMISSION_FAILED"}}, "RESTARTING"),
        (
            "sparkjob",
            {"applicationState": {"state": "COMPLETED"}, "terminationTime": None},
            "SUCCEEDED",
        ),
        ("rayjob", {"jobDeploymentStatus": "Initializing"}, "PENDING"),
        ("rayjob", {"jobDeploymentStatus": "Running", "jobStatus": "SUCCEEDED"}, "RUNNING"),
        ("rayjob", {"jobDeploymentStatus": "Complete", "jobStatus": "SUCCEEDED"}, "SUCCEEDED"),
        ("rayjob", {"jobDeploymentStatus": "Complete", "jobStatus": "STOPPED"}, "STOPPED"),
        ("rayjob", {"jobDeploymentStatus": "ValidationFailed"}, "FAILED"),
    ],
)
def test_each_kinds_own_states(name, status, meaning):
    assert report(name, status).status == meaning


@pytest.mark.parametrize(
    ("name", "status", "meaning"),
    [
        ("pytorchjob", {}, "PENDING"),
        ("pytorchjob", {"phase": "Creating", "state": "Running"}, "RUNNING"),
        ("pytorchjob", {"phase": "Done", "state": "Succeeded"}, "SUCCEEDED"),
        ("pytorchjob", {"phase": "Done", "state": "Failed"}, "FAILED"),
        ("mpijob", {}, "PENDING"),
        ("mpijob", {"launcherStatus": "Active"}, "RUNNING"),
        ("mpijob", {"launcherStatus": "Failed"}, "FAILED"),
    ],
)
def test_the_first_versions_states(name, status, meaning):
    assert report(name, status, "v1alpha1").status == meaning


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("tfjob", [{"tf-replica-type": role} for role in ("chief", "worker", "ps")]),
        ("pytorchjob", [{"job_type": "MASTER"}, {"job_type": "WORKER", "task_index": "1"}]),
        ("mpijob", [{"training.kubeflow.org/job-role": role} for role in ("launcher", "worker")]),
        ("rayjob", [{}, {"ray.io/node-type": "head"}, {"ray.io/node-type": "worker"}]),
        ("job", [{"batch.kubernetes.io/job-completion-index": index} for index in ("2", "10")]),
    ],
)
def test_the_chief_comes_first(name, labels):
    members = [BY_TYPE[name].member(each) for each in labels]

    assert members == sorted(set(members))


def test_every_upstream_example_is_read(shared):
    by_identity = {(r.api_version, r.kind): kind for kind in kinds.KINDS for r in kind.resources}
    read = {}
    for path in (shared / "samples/manifests").glob("*/*.yaml"):
        for body in filter(None, yaml.safe_load_all(path.read_text())):
            if kind := by_identity.get((body["apiVersion"], body["kind"])):
                read[path.name] = kind.report(body).pods

    assert len(read) >= 25
    assert all(read.values())
    assert read["pytorch-simple.yaml"] == 2
    assert read["tensorflow-dist-mnist-tf_job_mnist.yaml"] == 4
    assert read["yaml-01-multi-node.yaml"] == 3
