"""Each upstream sample gives the answer in its README."""

import json
from collections import Counter
from itertools import combinations

import pytest

from cluster.prometheus import Direct
from cluster.resources import NAMESPACES
from nodes.metrics.catalog import Labels, selector
from nodes.metrics.poll import readings_by_node
from nodes.nvidia_smi import parse
from nodes.stacks.dra import node_of_claim
from tests.support.exporter import scraping, serving
from tests.support.gpus import GPU, counts, described, node, pod, state_of
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def samples(shared):
    return shared / "samples" / "gpus"


@pytest.fixture(scope="module")
def items(samples):
    return lambda name: json.loads((samples / f"{name}.json").read_text())["items"]


@pytest.fixture(scope="module")
def scraped(samples, tmp_path_factory):
    """The series of all exporter samples, after a real Prometheus."""
    text = "".join(path.read_text() for path in samples.glob("*.prom"))
    with scraping(text, tmp_path_factory.mktemp("prometheus")) as url:
        return eventually(lambda: Direct(url).query(selector(), Labels).data.result)


def measured(series, name, units, *pods, resource=GPU, labels=None):
    state = state_of(node({resource: units}, labels=labels or described(units), name=name), *pods)
    ours = [each for each in series if name in each.metric.hosts]
    return state.measured(readings_by_node(ours, {name: state})[name])


def answer_in(path):
    with serving(lambda _: (200, "application/json", path.read_bytes())) as address:
        return Direct(f"http://{address}").query(selector(), Labels)


def holders(state):
    return [[tenant.holder.key for tenant in card.tenants] for card in state.cards]


def test_plain_h100(scraped):
    state = measured(scraped, "h100-a", 8, pod("llm-decode-0-t5r9w", {GPU: 1}, namespace="serving"))

    assert [card.reading.utilization for card in state.cards] == [0] * 8
    assert holders(state) == [["serving/llm-decode-0-t5r9w"]] + [[]] * 7
    assert state.cards[0].state == "idle"


def test_mig_parent_and_instance(scraped):
    [card] = measured(scraped, "a100-lab-1", 1).readings

    assert (card.partitions, card.memory_used, card.memory_total) == (1, 4845, 40535)
    assert (card.utilization, card.power) == pytest.approx((99.6, 409.7), abs=0.05)


def test_mig_a30(scraped):
    state = measured(scraped, "a30-mig-1", 2)

    assert [(card.partitions, card.utilization) for card in state.readings] == [
        (4, pytest.approx(30)),
        (4, 0),
    ]
    assert (state.figures.power, state.readings[0].memory_used) == (
        pytest.approx(108.9, abs=0.05),
        6174,
    )


def test_time_slices_with_per_process_rows(scraped):
    pods = [pod(f"notebook-{letter}-0", {GPU: 1}) for letter in "abc"]

    state = measured(scraped, "t4-shared-1", 8, *pods, labels=described(2, gpu_replicas=4))

    first = state.readings[0]
    assert (first.utilization, first.memory_used, first.power) == (90, 9310, 66.4)
    assert [tenant.use.utilization for tenant in state.cards[0].tenants] == [61, 27, 0]
    assert (state.figures.utilization, state.figures.power) == (45, pytest.approx(76.2))
    assert state.cards[1].state == "free"


def test_amd_exporter(scraped):
    [name] = {each.metric.hostname for each in scraped if each.metric.gpu_id}
    holder = pod("resnet-0", {"amd.com/gpu": 1}, namespace="vision")

    state = measured(scraped, name, 2, holder, resource="amd.com/gpu", labels={"a": "b"})

    first = state.readings[0]
    assert [card.healthy for card in state.readings] == [True, True]
    assert (first.utilization, first.memory_used, first.memory_total) == (83, 120400, 261824)
    assert holders(state) == [["vision/resnet-0"], []]


def test_query_of_two_nodes(samples):
    series = answer_in(samples / "query-fb-used-two-nodes.json").data.result
    holder = pod("llm-decode-0-t5r9w", {GPU: 1}, namespace="serving")

    one, other = measured(series, "h100-a", 8, holder), measured(series, "h100-b", 8)

    assert len(one.readings) == len(other.readings) == 8
    assert holders(one) + holders(other) == [["serving/llm-decode-0-t5r9w"]] + [[]] * 15
    assert one.uses["llm-decode-0-t5r9w"][0].memory_used == 74166


def test_query_relabelled_with_replicas(samples, team, add_node, apply):
    answer = answer_in(samples / "query-util-relabelled-ha.json")
    name = add_node({GPU: 4})
    apply(pod("nvidia-dcgm-exporter-k9f2w", {}, namespace=team.namespace, on=name))
    holder = pod("resnet-worker-0", {GPU: 1}, namespace="vision")
    state = state_of(node({GPU: 4}, name=name), holder)

    state = state.measured(
        eventually(lambda: readings_by_node(answer.data.result, {name: state}))[name]
    )

    assert [card.utilization for card in state.readings] == [97, 0, None, None]
    assert holders(state) == [["vision/resnet-worker-0"], [], [], []]
    assert state.figures.utilization == 48.5
    assert answer.warnings


@pytest.mark.parametrize(
    ("name", "expected", "units"),
    [
        ("plain-request-rules", (8, 6, 1, 1), [(7, 6)]),
        ("timesliced", (4, 1.25, 0, 2.75), [(16, 5)]),
        ("mig-single", (1, 0, 0, 1), [(7, 0)]),
        ("mig-mixed", (1, 0.57, 0, 0.43), [(2, 1), (1, 0), (1, 1)]),
        ("hami", (4, 1.24, 1, 1.76), [(30, 3)]),
        ("kai-fractions", (2, 1, 0, 1), [(2, 1)]),
        ("gke-timesharing", (2, 0, 0, 2), [(8, 0)]),
        ("amd-cpx", (8, 0, 0, 8), [(64, 0)]),
    ],
)
def test_nodes(items, name, expected, units):
    state = state_of(*items(f"node-{name}"))

    assert counts(state) == expected
    assert [(offer.allocatable, offer.allocated) for offer in state.inventory.offers] == units
    assert (state.inventory.count, state.problems) == ("exact", [])


def test_which_card_a_time_slice_is_on_is_unknown(items):
    assert len(state_of(*items("node-timesliced")).unplaced) == 5


def test_hami_slices_and_scores(items):
    state = state_of(*items("node-hami"))

    slices = [[(t.slice.memory, t.slice.cores) for t in card.tenants] for card in state.cards]
    assert slices == [[(20000, 30), (40960, 0)], [(40960, 0)], [], []]
    assert [card.state for card in state.cards[2:]] == ["free", "unhealthy"]
    assert state.inventory.topology.links[:3:2] == [
        ["X", "NV12", "SYS", "SYS"],
        ["SYS", "SYS", "X", "NV12"],
    ]


def test_kai_fractions_are_credited_to_their_owners(items):
    held, free = state_of(*items("node-kai-fractions")).cards

    assert [(t.holder.key, t.slice.share) for t in held.tenants] == [
        ("research/half-0", 0.5),
        ("research/mem-0", 0.25),
    ]
    assert free.state == "free"


def test_dra_through_the_api_server(items, kube, team, apply, node_once):
    for name in ("h100-a", "h100-b"):  # that cluster also ran the device plugin
        apply(node({GPU: 8}, name=name, taints=[{"key": "test", "effect": "NoSchedule"}]))
    for body in items("dra-resourceslices-h100"):
        apply(body | {"metadata": {"name": body["metadata"]["name"]}})
    may_monitor = {"labels": {"resource.kubernetes.io/admin-access": "true"}}
    kube.patch(NAMESPACES, "", team.namespace, {"metadata": may_monitor})
    for body in items("dra-resourceclaims"):
        for user in body["status"].get("reservedFor", []):  # or the controller would free it
            made = apply(pod(user["name"], {}, namespace=team.namespace, on=node_of_claim(body)))
            user["uid"] = made["metadata"]["uid"]
        apply(body | {"metadata": body["metadata"] | {"namespace": team.namespace}})

    one = node_once("h100-a", stack="DRA", totalGPUs=8, allocatedGPUs=1, freeGPUs=7)
    other = node_once("h100-b", stack="DRA", totalGPUs=8, allocatedGPUs=2, freeGPUs=6)

    assert [(i["name"], i["allocation"]) for i in one["instances"]] == [
        ("infer-a", ["1"]),
        ("infer-b", ["1"]),
    ]
    assert [(i["name"], i["allocation"]) for i in other["instances"]] == [("train-0", ["2", "3"])]
    assert {device["totalGPUMemory"] for device in one["devices"]} == {81559 * 2**20}


@pytest.mark.parametrize(
    ("name", "pairs", "nics", "numa"),
    [
        ("dgx-a100", {"NV12": 28}, 12, "33117755"),
        ("dgx-h100-escapes", {"NV18": 28}, 12, "00001111"),
        ("dgx1-v100-cube-mesh", {"NV2": 8, "NV1": 8, "SYS": 12}, 4, ""),
        ("pcie-8x4090", {"SYS": 28}, 2, "00001111"),
        ("2gpu-nvlink", {"NV2": 1}, 0, ""),
    ],
)
def test_link_matrices(samples, name, pairs, nics, numa):
    topology = parse((samples / f"topo-{name}.txt").read_text())

    links = topology.links
    assert Counter(links[a][b] for a, b in combinations(range(len(links)), 2)) == pairs
    assert (len(topology.nics), "".join(topology.numa)) == (nics, numa)


def test_nearest_nics(samples):
    dgx = parse((samples / "topo-dgx-h100-escapes.txt").read_text())
    pcie = parse((samples / "topo-pcie-8x4090.txt").read_text())

    assert [row.index("PXB") for row in dgx.nic_links] == [0, 3, 4, 5, 6, 9, 10, 11]
    assert pcie.nic_links[6] == ["PHB", "PHB"]
