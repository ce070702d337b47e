import json

import pytest

from cluster.models import Pod
from cluster.resources import CONFIG_MAPS, NODES, PODS
from nodes.models import Node
from tests.support.gpus import GPU, described, pod
from tests.support.people import receive_until, unique
from tests.support.waiting import eventually
from tests.teams.test_isolation import isolate

GIB = 2**30
SHARE = {"aliyun.com/gpu-mem": 32, "aliyun.com/gpu-count": 2, "aliyun.com/gpu-core.percentage": 200}


def names(person, **query):
    return [
        row["name"]
        for row in person.api.get("nodes/", params=query).raise_for_status().json()["results"]
    ]


def test_the_list_has_every_type_and_follows_its_links(team):
    rows, address = {}, "nodes/?page_size=5"
    while address:
        page = team.outsider.api.get(address).json()
        rows |= {row["name"]: row for row in page["results"]}
        address = page["next"]

    expected = {
        "cpu-01": ("Normal", 0, 0),
        "a10-01": ("GPUExclusive", 4, 2),
        "h100-mig-01": ("GPUShare", 2, 0),
        "t4-sliced-01": ("GPUShare", 4, 0),
        "v100-share-01": ("GPUShare", 4, 0),
        "v100-topology-01": ("GPUTopology", 8, 0),
    }
    assert {
        n: (rows[n]["type"], rows[n]["totalGPUs"], rows[n]["unhealthyGPUs"]) for n in expected
    } == expected


def test_the_largest_job_that_is_said_to_fit_runs(team):
    def largest():
        models = team.member.api.get("fleet/").json()["models"]
        return next(
            (each for each in models if "A100" in each["model"] and each["freeCards"] == 16), None
        )

    supply = eventually(largest)
    job = team.submit(
        workers=supply["workers"],
        gpuCount=supply["gpuCount"],
        nodeSelectors={"nvidia.com/gpu.family": "ampere"},
        command="sleep 600",
    )

    team.member.wait_for(job, status="RUNNING", allocatedGPUs=16)
    held = eventually(
        lambda: [
            t for t in team.member.api.get("fleet/").json()["teams"] if t["usage"]["usedGPUs"] == 16
        ]
    )
    assert [(each["team"], each["usage"]["allocatedGPUs"]) for each in held] == [
        (team.namespace, 16)
    ]


def test_filters(team):
    assert names(team.viewer, type="Topology") == ["v100-topology-01"]
    assert names(team.viewer, q=" A100 ", pool="training") == ["a100-01", "a100-02"]
    assert names(team.viewer, model="nvidia l4") == names(team.viewer, name="l4-01") == ["l4-01"]
    assert names(team.viewer, label="nvidia.com/gpu.count, nvidia.com/mig.strategy = mixed") == [
        "h100-mig-01"
    ]
    assert team.viewer.api.get("nodes/?type=fast").status_code == 400
    assert team.viewer.api.get("nodes/no%00ne/").status_code == 404


@pytest.mark.parametrize(
    "path", ["/nodes/", "/nodes/l4-01/cards/0/", "/api/v1/nodes/", "/api/v1/fleet/charts/"]
)
def test_strangers_see_nothing(visitor, path):
    assert visitor().get(path, follow_redirects=False).status_code in (302, 401)


def test_a_node_follows_its_pods_and_leaves(kube, team, add_node, apply, node_once):
    name = add_node({GPU: 8}, {GPU: 5}, described(8))
    apply(pod("a", {GPU: 2}, namespace=team.namespace, on=name))
    node_once(name, totalGPUs=8, allocatedGPUs=2, unhealthyGPUs=3, freeGPUs=3, usedGPUs=None)

    kube.json("DELETE", PODS.path(team.namespace, "a"))
    eventually(lambda: node_once(name, allocatedGPUs=2)["instances"][0]["status"] == "Terminating")
    kube.json("DELETE", PODS.path(team.namespace, "a"), body={"gracePeriodSeconds": 0})
    node_once(name, allocatedGPUs=0, freeGPUs=5)

    kube.json("DELETE", NODES.path("", name))
    eventually(lambda: not names(team.viewer, name=name))


def test_a_pod_change_that_alters_nothing_rewrites_no_node(kube, team, add_node, apply, node_once):
    name = add_node({GPU: 8})
    apply(pod("a", {GPU: 2}, namespace=team.namespace, on=name))
    node_once(name, allocatedGPUs=2)
    before = Node.objects.get(name=name)

    changed = kube.patch(PODS, team.namespace, "a", {"status": {"podIP": "127.0.0.9"}}, "status")
    eventually(lambda: Pod.objects.get(uid=changed["metadata"]["uid"]).facts.ip)

    after = Node.objects.get(name=name)
    assert after.revision == before.revision or after.resource_version != before.resource_version


def test_a_share_node_has_arenas_fields(team, add_node, apply, node_once):
    name = add_node(SHARE)
    annotations = {
        "scheduler.framework.gpushare.allocation": '{"0":{"1":4}}',
        "gpushare.alibabacloud.com/core-percentage": '{"0":{"1":30}}',
    }
    apply(pod("a", {"aliyun.com/gpu-mem": 4}, annotations, team.namespace, name))

    found = node_once(
        name,
        allocatedGPUs=0.25,
        totalGPUMemory=32 * GIB,
        allocatedGPUMemory=4 * GIB,
        totalGPUCore=200,
        allocatedGPUCore=30,
    )

    assert [(d["allocatedGPUMemory"], d["allocatedGPUCore"]) for d in found["devices"]] == [
        (0, 0),
        (4 * GIB, 30),
    ]
    [instance] = found["instances"]
    assert (instance["requestGPUMemory"], instance["gpuMemoryAllocation"]) == (4, {"1": 4})
    assert (instance["requestGPUCore"], instance["gpuCoreAllocation"]) == (30, {"1": 30})


def test_a_topology_node_follows_its_config_map(kube, team, add_node, apply, node_once):
    name = add_node({"aliyun.com/gpu": 2})
    annotations = {
        "topology.kubernetes.io/gpu-group": "0",
        "topology.kubernetes.io/gpu-visible": "0,1",
    }
    apply(pod("a", {"aliyun.com/gpu": 1}, annotations, team.namespace, name))
    labels = {"ack.node.gpu.schedule": "topology", "nodename": name}
    links = [["N-A", "NV2"], ["NV2", "N-A"]]
    data = {
        "devices": '{"0":"Healthy","1":"Unhealthy"}',
        "linkType": json.dumps(links),
        "bandwidth": "[[7,1],[1,7]]",
    }
    apply(
        CONFIG_MAPS.manifest(
            {"name": name, "namespace": "kube-system", "labels": labels}, data=data
        )
    )

    found = node_once(name, allocatedGPUs=1, unhealthyGPUs=1, freeGPUs=0)

    assert (found["gpuTopology"]["linkMatrix"], found["gpuTopology"]["bandwidthMatrix"]) == (
        links,
        [[7, 1], [1, 7]],
    )
    assert [(d["healthy"], d["status"]) for d in found["devices"]] == [
        (True, "using"),
        (False, "idle"),
    ]
    assert [(i["allocation"], i["visibleGPUs"]) for i in found["instances"]] == [
        (["0"], ["0", "1"])
    ]

    kube.patch(CONFIG_MAPS, "kube-system", name, {"data": {"linkType": "[["}})

    assert "`linkType`" in node_once(name, gpuTopology=None, totalGPUs=2)["description"]
    assert "linkType" in team.viewer.web.get(f"/nodes/{name}/").text
    assert node_once("v100-topology-01", description="")["gpuTopology"]


def test_an_unreadable_node_has_null_figures_and_breaks_no_page(team, add_node, node_once):
    name = add_node({GPU: 8}, annotations={"hami.io/node-nvidia-register": "[<b>"})

    node_once(name, totalGPUs=None, allocatedGPUs=None, count="unknown")

    for path in ("/nodes/", f"/nodes/{name}/", f"/nodes/{name}/cards/0/"):
        assert "hami.io/node-nvidia-register" in team.viewer.web.get(path).text


@pytest.mark.parametrize("is_isolated", [False, True])
def test_others_see_a_holder_only_as_another_team(kube, team, node_once, is_isolated):
    secret = f"secret-{unique()}"
    job = team.submit(name=secret, gpuCount=1, command="sleep 600")
    [instance] = eventually(
        lambda: [i for i in team.member.job(job)["instances"] if i["gpuMetrics"]]
    )
    name, [card] = instance["node"], instance["gpuMetrics"]
    if is_isolated:
        isolate(kube, team)
    stranger = team.teammate if is_isolated else team.outsider
    paths = [
        f"/nodes/{name}/",
        f"/nodes/{name}/cards/{card}/",
        f"/api/v1/nodes/{name}/",
        "/api/v1/nodes/?details=true",
    ]
    summaries = ["/nodes/?colour=team", "/api/v1/fleet/"]

    def everything_for(person, paths):
        pushed = receive_until(person.socket(f"/ws/nodes/{name}/"), 'id="node-gpus"')
        return [pushed, *(person.web.get(path).raise_for_status().text for path in paths)]

    assert all(secret in text for text in everything_for(team.member, paths))
    for text in everything_for(stranger, paths + summaries):
        assert "another team" in text
        assert not any(word in text for word in (secret, team.namespace, job["id"]))
    hidden = stranger.api.get(f"nodes/{name}/").json()["instances"]
    assert [each["gpuMetrics"] for each in hidden] == [{}] * len(hidden)
    assert stranger.api.get(f"jobs/{job['id']}/charts/").status_code == 404
