import pytest
import yaml

from jobs.kinds import BY_TYPE


def conditions(story):
    steps = (step.partition("=") for step in story.split())
    return [{"type": name, "status": status or "True"} for name, _, status in steps]


def template(gpus):
    return {"spec": {"containers": [{"resources": {"limits": {"nvidia.com/gpu": gpus}}}]}}


@pytest.mark.parametrize(
    ("story", "status"),
    [
        ("", "PENDING"),
        ("Created", "PENDING"),
        ("Created Running", "RUNNING"),
        ("Created Running=False Succeeded", "SUCCEEDED"),
        ("Created Running=False Failed", "FAILED"),
        ("Created Restarting", "RESTARTING"),
        ("Created Running=False Suspended", "SUSPENDED"),
        ("Created Running=False Suspended=False", "PENDING"),
        ("Created Suspended=False Running", "RUNNING"),
    ],
)
def test_the_training_operators_stories(story, status):
    roles = {
        "Master": {"template": template(1)},
        "Worker": {"replicas": 3, "template": template(2)},
    }
    body = {"spec": {"pytorchReplicaSpecs": roles}, "status": {"conditions": conditions(story)}}

    report = BY_TYPE["pytorchjob"].report(body)

    assert (report.status, report.pods_needed, report.requested_gpus) == (status, 4, 7)


@pytest.mark.parametrize(
    ("story", "counts", "status"),
    [
        ("", {"active": 2}, "RUNNING"),
        ("", {"failed": 1}, "RESTARTING"),
        ("FailureTarget", {"failed": 1}, "FAILED"),
        ("SuccessCriteriaMet Complete", {}, "SUCCEEDED"),
        ("Suspended", {}, "SUSPENDED"),
        ("Suspended=False", {"active": 2}, "RUNNING"),
    ],
)
def test_the_job_controllers_stories(story, counts, status):
    spec = {"parallelism": 2, "completions": 10, "template": template("4")}
    body = {"spec": spec, "status": {"conditions": conditions(story), **counts}}

    report = BY_TYPE["job"].report(body)

    assert (report.status, report.requested_gpus) == (status, 8)


@pytest.mark.parametrize(
    ("kind", "sample", "pods"),
    [
        ("pytorchjob", "training-operator/pytorch-simple.yaml", 2),
        ("pytorchjob", "training-operator/elastic-imagenet-imagenet.yaml", 1),
        ("job", "kueue/jobs-sample-job.yaml", 3),
    ],
)
def test_upstream_examples_are_read(shared, kind, sample, pods):
    body = yaml.safe_load((shared / "samples/manifests" / sample).read_text())

    assert BY_TYPE[kind].report(body).pods_needed == pods
