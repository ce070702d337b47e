"""Each cause of waiting, brought about for real."""

import pytest

from cluster.resources import EVENTS, NODES, PODS
from jobs.kinds.batch import JOBS
from tests.support import gpus
from tests.support.gpus import GPU
from tests.support.objects import batch_job
from tests.support.waiting import eventually

POOL = "example.com/pool"


@pytest.fixture
def pool(team, make_team, kube):
    """Two nodes with 3 of 8 cards taken by another team, a reserved one and a cordoned one."""
    neighbour = make_team().namespace
    reserved = [{"key": "reserved", "value": "vision", "effect": "NoSchedule"}]
    nodes = [("open-1", {}), ("open-2", {}), ("reserved-1", {"taints": reserved})]
    for name, spec in [*nodes, ("cordoned-1", {"unschedulable": True})]:
        labels = gpus.described(8) | {POOL: name.partition("-")[0]}
        kube.create(NODES, gpus.node({GPU: "8"}, labels=labels, name=name, **spec))
    for name in ("open-1", "open-2"):
        kube.create(PODS, gpus.pod(f"theirs-{name}", {GPU: 3}, None, neighbour, name))
    eventually(lambda: team.member.api.get("nodes/open-2/").json().get("allocatedGPUs") == 3)
    yield
    kube.json("DELETE", NODES.path(""), query={"labelSelector": POOL})
    eventually(lambda: team.member.api.get("nodes/reserved-1/").status_code == 404)


def check_causes(team, kube, cases):
    for name, (cards, pod, spec, _) in cases.items():
        job = batch_job(team.namespace, name, gpus=cards, **spec)
        job["spec"]["template"]["spec"] |= pod
        kube.create(JOBS, job)
    for cause, (*_, words) in cases.items():
        job = team.member.find(team.namespace, cause)

        def is_named(job=job, cause=cause, words=words):
            found = team.member.job(job)
            assert (found["diagnosis"]["cause"], found["status"]) == (cause, "PENDING")
            assert words in found["diagnosis"]["summary"]
            return found["diagnosis"]

        diagnosis = eventually(is_named)
        assert diagnosis["advice"]
        assert "theirs" not in str(diagnosis)
        assert words in team.member.find(team.namespace, cause)["reason"]


def on(pool):
    return {"nodeSelector": {POOL: pool}}


def test_each_lack_of_a_node_is_told_apart(team, kube, pool):
    pair = {"parallelism": 2, "completions": 2}
    cases = {
        "fragmented": (8, on("open"), {}, "10 GPUs are free, but no node has 8."),
        "busy": (8, on("open"), pair, "It needs 16 GPUs, and the nodes that it may use have only"),
        "too-large": (9, {}, {}, "the largest node has 8 GPUs"),
        "selector": (1, on("absent"), {}, f"No node has {POOL}=absent."),
        "taint": (1, on("reserved"), {}, "reserved=vision:NoSchedule"),
        "nodes-closed": (1, on("cordoned"), {}, "cordoned-1, which is cordoned"),
    }
    check_causes(team, kube, cases)


def test_each_missing_thing_is_named(team, kube):
    def volume(**source):
        main = {"name": "main", "image": "python:3", "command": ["true"]}
        mounts = {"volumeMounts": [{"name": "data", "mountPath": "/data"}]}
        return {"volumes": [{"name": "data", **source}], "containers": [main | mounts]}

    absent = {"containers": [{"name": "main", "image": "missing.example/nothing"}]}
    cases = {
        "missing-claim": (0, volume(persistentVolumeClaim={"claimName": "nope"}), {}, "“nope”"),
        "missing-secret": (0, volume(secret={"secretName": "nope"}), {}, "“nope”"),
        "missing-configmap": (0, volume(configMap={"name": "nope"}), {}, "“nope”"),
        "image-pull": (0, absent, {}, "“missing.example/nothing”"),
        "pods-refused": (0, {"serviceAccountName": "nope"}, {}, '"nope" not found'),
        "gated": (0, {"schedulingGates": [{"name": "example.com/gate"}]}, {}, "gate"),
        "no-scheduler": (0, {"schedulerName": "absent"}, {}, "No scheduler"),
        "operator-silent": (0, {}, {"managedBy": "example.com/absent"}, "has not created its pods"),
    }
    check_causes(team, kube, cases)


def test_a_volume_is_no_longer_blamed_once_the_image_is_being_pulled(team, kube, pool):
    job = batch_job(team.namespace, "slow")
    job["spec"]["template"]["spec"]["nodeName"] = "open-1"  # which has no kubelet
    kube.create(JOBS, job)
    job = team.member.find(team.namespace, "slow")
    [pod] = eventually(lambda: kube.json("GET", PODS.path(team.namespace))["items"])
    subject = {key: pod["metadata"][key] for key in ("uid", "name", "namespace")}

    for name, type_, reason, message, second, cause in [
        ("a", "Warning", "FailedMount", 'secret "late" not found', 1, "missing-secret"),
        ("b", "Normal", "Pulling", 'Pulling image "python:3"', 1, "starting"),
        ("c", "Warning", "FailedCreatePodSandBox", "no address is left", 2, "setup"),
    ]:
        said = {"type": type_, "reason": reason, "message": message}
        said |= {"involvedObject": subject, "lastTimestamp": f"2027-01-01T00:00:0{second}Z"}
        kube.create(EVENTS, EVENTS.manifest({"name": name, "namespace": team.namespace}, **said))
        eventually(lambda cause=cause: team.member.job(job)["diagnosis"]["cause"] == cause)
