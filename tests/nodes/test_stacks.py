import json

import pytest

from nodes.resources import gpu_units
from tests.support.gpus import GPU, counts, dcgm, described, node, pod, state_of

SHARE = {"aliyun.com/gpu-mem": 64, "aliyun.com/gpu-count": 4, "aliyun.com/gpu-core.percentage": 400}
ALLOCATION = "scheduler.framework.gpushare.allocation"
GKE = "cloud.google.com/gke-"
HAMI = "hami.io/node-nvidia-register"
OLD_REGISTER = (
    "GPU-a,10,15360,100,NVIDIA-Tesla T4,0,true:GPU-b,10,15360,100,NVIDIA-Tesla T4,0,false:"
)


def mig_single(instances, product):
    labels = described(instances, product, mig_config="all-of-one")
    return node({GPU: instances}, labels=labels)


@pytest.mark.parametrize(
    ("advertised", "stack", "count", "expected"),
    [
        (node({}), "", "exact", (0, 0, 0, 0)),
        (node({GPU: 0}), "", "exact", (0, 0, 0, 0)),
        (node({GPU: 8}, {GPU: 5}, described(8)), "Device plugin", "exact", (8, 0, 3, 5)),
        (
            node({GPU: 8}, labels=described(8), ready="False"),
            "Device plugin",
            "exact",
            (8, 0, 0, 0),
        ),
        (
            node({GPU: 8}, labels=described(8), unschedulable=True),
            "Device plugin",
            "exact",
            (8, 0, 0, 0),
        ),
        (node({GPU: 0}, labels=described(8)), "Device plugin", "exact", (8, 0, 0, 0)),
        (node({GPU: 4}), "Device plugin", "estimated", (4, 0, 0, 4)),
        (node({GPU: "20k"}), "Device plugin", "unknown", (0, 0, 0, 0)),
        (node({GPU: 6}, labels=described(4)), "Device plugin", "estimated", (6, 0, 0, 6)),
        (node({GPU: 16}, labels=described(4)), "Time-slicing", "estimated", (4, 0, 0, 4)),
        (
            node(
                {GPU: 8}, {GPU: 4}, described(2, gpu_replicas=4, **{"gpu_sharing-strategy": "mps"})
            ),
            "MPS",
            "exact",
            (2, 0, 1, 1),
        ),
        (
            node({GPU: 0, f"{GPU}.shared": 16}, labels=described(4, gpu_replicas=4)),
            "Time-slicing",
            "exact",
            (4, 0, 0, 4),
        ),
        (mig_single(56, "NVIDIA-H100-80GB-HBM3-MIG-1g.10gb"), "MIG single", "exact", (8, 0, 0, 8)),
        (mig_single(28, "NVIDIA-A100-SXM4-40GB-MIG-1g.10gb"), "MIG single", "exact", (7, 0, 0, 7)),
        (mig_single(56, "NVIDIA-H200-MIG-1g.18gb"), "MIG single", "exact", (8, 0, 0, 8)),
        (mig_single(8, "NVIDIA-H100-80GB-HBM3-MIG-1g.20gb"), "MIG single", "exact", (2, 0, 0, 2)),
        (mig_single(4, "NVIDIA-A30-MIG-2g.12gb"), "MIG single", "exact", (2, 0, 0, 2)),
        (
            node(
                {GPU: 14},
                labels={
                    f"{GKE}accelerator": "nvidia-tesla-a100",
                    f"{GKE}gpu-partition-size": "1g.5gb",
                },
            ),
            "GKE MIG",
            "exact",
            (2, 0, 0, 2),
        ),
        (
            node({GPU: 1}, labels={"eks.amazonaws.com/instance-gpu-count": "1"}),
            "Device plugin",
            "exact",
            (1, 0, 0, 1),
        ),
        (node({"amd.com/cpx_nps4": 16, "amd.com/spx_nps1": 6}), "AMD", "exact", (8, 0, 0, 8)),
        (
            node({GPU: 20}, {GPU: 10}, annotations={HAMI: OLD_REGISTER}),
            "HAMi",
            "exact",
            (2, 0, 1, 1),
        ),
        (node(SHARE, {"aliyun.com/gpu-mem": 48}), "GPU share", "exact", (4, 0, 1, 3)),
        (node({"aliyun.com/gpu": 8}), "GPU topology", "exact", (8, 0, 0, 8)),
    ],
)
def test_each_stack_tells_cards_from_units(advertised, stack, count, expected):
    state = state_of(advertised)

    assert (state.inventory.stack, state.inventory.count, counts(state)) == (stack, count, expected)


def test_metrics_correct_a_count_that_was_only_guessed():
    metrics = "".join(dcgm("DEV_GPU_UTIL", card, 0) for card in range(4))

    guessed = state_of(node({GPU: 32}), pod("a", {GPU: 2}), metrics=metrics)
    labelled = state_of(node({GPU: 8}, labels=described(8)), metrics=metrics)

    assert (guessed.inventory.count, counts(guessed)) == ("estimated", (4, 0.25, 0, 3.75))
    assert counts(labelled) == (8, 0, 0, 8)
    assert counts(state_of(node({GPU: 8}, {GPU: 4}), metrics=metrics)) == (8, 0, 4, 4)


def test_shares_add_up_by_card_across_containers():
    annotations = {
        ALLOCATION: '{"0":{"1":4},"1":{"1":2,"3":2}}',
        "gpushare.alibabacloud.com/core-percentage": '{"0":{"1":30}}',
    }
    state = state_of(
        node(SHARE),
        pod("a", {"aliyun.com/gpu-mem": 8}, annotations),
        pod("b", {"aliyun.com/gpu-mem": 8}, {"ALIYUN_COM_GPU_MEM_IDX": "3"}),
    )

    held = [
        [(t.holder.name, t.slice.memory, t.slice.cores) for t in c.tenants] for c in state.cards
    ]
    assert held == [[], [("a", 6144, 30)], [], [("a", 2048, None), ("b", 8192, None)]]
    assert counts(state) == (4, 1, 0, 3)


@pytest.mark.parametrize(
    "text", ["{", "[]", '{"0":{"9":4}}', '{"0":{"0":-4}}', '{"0":{"0":999}}', "[" * 5000]
)
def test_a_pod_with_a_malformed_share_still_counts_and_is_marked(text):
    state = state_of(node(SHARE), pod("a", {"aliyun.com/gpu-mem": 4}, {ALLOCATION: text}))

    assert counts(state) == (4, 0.25, 0, 3.75)
    assert "annotation" in state.inventory.holders[0].problem
    assert state.problems == ["A pod's GPU annotations cannot be read."]


@pytest.mark.parametrize(
    ("advertised", "cause"),
    [
        (node({GPU: 20}, annotations={HAMI: "[{"}), HAMI),
        (node({GPU: 20}, annotations={HAMI: "GPU-a,ten:"}), "too few fields"),
        (node({GPU: 8}, labels=described("many")), "gpu.count is “many”"),
        (node({GPU: 0}, labels=described(0, "NVIDIA-A30-MIG-INVALID")), "MIG layout is INVALID"),
        (node({"aliyun.com/gpu-mem": 64}), "gpu-count is 0"),
    ],
)
def test_what_cannot_be_read_is_unknown_with_its_cause(advertised, cause):
    state = state_of(advertised)

    assert not state.is_counted
    assert cause in state.problems[0]


def test_a_malformed_matrix_leaves_the_rest_of_a_topology_node():
    data = {
        "devices": '{"0":"Healthy","1":"Unhealthy"}',
        "linkType": '[["N-A","NV2"],["NV2","N-A"]]',
        "bandwidth": "[[1,2],[3]]",
    }
    state = state_of(node({"aliyun.com/gpu": 2}), {"kind": "ConfigMap", "data": data})

    assert [card.state for card in state.cards] == ["free", "unhealthy"]
    assert state.inventory.topology.links[0] == ["N-A", "NV2"]
    assert "`bandwidth`" in state.problems[0]


def test_hami_does_not_count_an_init_container_on_top_of_the_rest():
    register = json.dumps([{"id": "GPU-a", "count": 10, "devmem": 1000, "health": True}])
    holder = pod("a", {GPU: 1}, {"hami.io/vgpu-devices-allocated": "GPU-a,NVIDIA,400,0:;" * 2})
    holder["spec"]["initContainers"] = holder["spec"]["containers"]

    assert counts(state_of(node({GPU: 10}, annotations={HAMI: register}), holder)) == (
        1,
        0.4,
        0,
        0.6,
    )


def test_dra_counts_a_partitioned_card_once_and_only_the_newest_generation():
    def devices(generation, *attributes):
        entries = [
            {"name": f"d{n}", "attributes": {k: {"string": v} for k, v in each.items()}}
            for n, each in enumerate(attributes)
        ]
        spec = {"driver": "gpu.nvidia.com", "pool": {"name": "p", "generation": generation}}
        return {"kind": "ResourceSlice", "spec": spec | {"devices": entries}}

    part = {"parentUUID": "GPU-a", "profile": "3g.40gb"}
    results = [{"driver": "gpu.nvidia.com", "pool": "p", "device": "d1"}]
    claim = {
        "kind": "ResourceClaim",
        "metadata": {"uid": "c", "namespace": "research", "name": "claim"},
        "status": {"allocation": {"devices": {"results": results}}},
    }

    state = state_of(
        node({}), devices(1, {"uuid": "GPU-old"}), devices(2, {"uuid": "GPU-a"}, part, part), claim
    )

    assert counts(state) == (1, 0.43, 0, 0.57)


def test_a_job_counts_each_unit_or_share_as_one_gpu():
    assert gpu_units({GPU: 2, "nvidia.com/mig-1g.5gb": 3, "amd.com/cpx_nps4": 1, "cpu": 8}) == 6
    assert gpu_units({"aliyun.com/gpu-mem": 12, "nvidia.com/gpumem": 4000}) == 1
