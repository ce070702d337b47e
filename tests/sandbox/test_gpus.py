import json

import httpx

from cluster.resources import PODS
from jobs.kinds.batch import JOBS
from sandbox import holders
from tests.support.waiting import eventually


def samples(stack, query):
    url = f"{stack.environment['GPUDECK_PROMETHEUS_URL']}/api/v1/query"
    reply = httpx.get(url, params={"query": query}, verify=False, trust_env=False)
    return [float(series["value"][1]) for series in reply.json()["data"]["result"]]


def test_held_cards_report_a_load_or_what_the_command_chose_until_it_ends(start_pod, stack):
    two_cards = {"limits": {"nvidia.com/gpu": 2}}
    busy = start_pod("exec sleep 600", resources=two_cards)
    chosen = start_pod("echo 7 > /tmp/gpu-utilization; exec sleep 600", resources=two_cards)

    def loads(pod):
        return samples(stack, f'DCGM_FI_DEV_GPU_UTIL{{pod="{pod.name}"}}')

    eventually(lambda: loads(chosen) == [7, 7])
    eventually(lambda: [50 < load <= 100 for load in loads(busy)] == [True, True])
    busy.delete()
    eventually(lambda: loads(busy) == [])


def test_holders_run_on_the_special_nodes_with_their_plugins_annotations(kube, team, stack):
    for manifest in holders.manifests(team.namespace):
        kube.create(JOBS, manifest)

    def annotations():
        pods = kube.json("GET", PODS.path(team.namespace))["items"]
        assert [pod["status"]["phase"] for pod in pods] == ["Running"] * len(holders.HOLDINGS)
        return {p["metadata"]["labels"]["job-name"]: p["metadata"].get("annotations") for p in pods}

    by_job = eventually(annotations)

    share = by_job["example-share-small"]
    [(card, gibibytes)] = json.loads(share["scheduler.framework.gpushare.allocation"])["0"].items()
    assert gibibytes == 4
    assert json.loads(share["gpushare.alibabacloud.com/core-percentage"]) == {"0": {card: 30}}
    groups = [
        by_job[f"example-topology-{size}"]["topology.kubernetes.io/gpu-group"]
        for size in ("quad", "pair")
    ]
    assert len(set(",".join(groups).split(","))) == 6
    instances = f'DCGM_FI_PROF_GR_ENGINE_ACTIVE{{namespace="{team.namespace}"}} > 0 <= 1'
    eventually(lambda: len(samples(stack, instances)) == 2)


def test_a_pod_bound_to_more_cards_than_are_healthy_is_rejected(start_pod):
    pod = start_pod(resources={"limits": {"nvidia.com/gpu": 3}}, spec={"nodeName": "a10-01"})

    assert pod.wait("Failed")["reason"] == "UnexpectedAdmissionError"
