"""Jobs whose pods get GPUs without asking for a resource."""

import pytest

from cluster.models import Pod
from cluster.resources import PODS
from jobs.kinds.batch import JOBS
from jobs.usage.models import Allocation
from tests.nodes.conftest import RESOURCES
from tests.support.objects import batch_job
from tests.support.waiting import eventually

DRIVER, CLAIMS, SLICES = "gpu.nvidia.com", RESOURCES["ResourceClaim"], RESOURCES["ResourceSlice"]


def start(kube, team, annotations=None, **pod):
    body = batch_job(team.namespace, "indirect")
    body["spec"]["template"]["metadata"] = {"annotations": annotations or {}}
    body["spec"]["template"]["spec"] |= pod
    kube.create(JOBS, body)
    return team.member.find(team.namespace, "indirect")


@pytest.mark.parametrize(("scheduler", "gpus"), [("kai-scheduler", 2), ("another", 0)])
def test_fractions_count_where_their_scheduler_reads_them(kube, team, scheduler, gpus):
    asked = {"gpu-fraction": "0.5", "gpu-fraction-num-devices": "2"}

    job = start(kube, team, asked, schedulerName=scheduler)

    eventually(lambda: team.member.job(job)["instances"])
    job = team.member.wait_for(job, requestGPUs=gpus, allocatedGPUs=0)
    assert job["instances"][0]["requestGPUs"] == gpus


def test_claimed_cards_count_for_the_job_and_its_usage(kube, team, apply, add_node):
    node, cards = add_node({}), ["a", "b"]
    pool = {"name": node, "generation": 1, "resourceSliceCount": 1}
    offered = {"driver": DRIVER, "nodeName": node, "pool": pool}
    apply(SLICES.manifest({"name": node}, spec=offered | {"devices": [{"name": n} for n in cards]}))
    request = {"name": "gpus", "exactly": {"deviceClassName": DRIVER, "count": 2}}
    where = {"name": "cards", "namespace": team.namespace}
    apply(CLAIMS.manifest(where, spec={"devices": {"requests": [request]}}))
    claims = [{"name": "gpus", "resourceClaimName": "cards"}]
    job = start(kube, team, nodeName=node, resourceClaims=claims)
    pod = eventually(Pod.objects.filter(job_id=job["id"]).first)

    results = [{"request": "gpus", "driver": DRIVER, "pool": node, "device": n} for n in cards]
    on_node = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
    status = {
        "allocation": {
            "devices": {"results": results},
            "nodeSelector": {"nodeSelectorTerms": [on_node]},
        },
        "reservedFor": [{"resource": "pods", "name": pod.name, "uid": pod.uid}],
    }
    kube.patch(CLAIMS, team.namespace, "cards", {"status": status}, "status")

    team.member.wait_for(job, requestGPUs=2, allocatedGPUs=2)
    eventually(Allocation.objects.filter(pk=pod.uid, cards=2).exists, 60)
    kube.delete(JOBS, team.namespace, "indirect", uid=job["uuid"])
    kube.json("DELETE", PODS.path(team.namespace, pod.name), body={"gracePeriodSeconds": 0})
    team.member.wait_for(job, requestGPUs=2, allocatedGPUs=0)
