from collections.abc import Iterator

from django.conf import settings

from benchmarks.bench import Bench, Row, spread, timed
from benchmarks.fleet import CARDS_PER_NODE
from nodes.metrics.poll import poll
from tests.support.waiting import eventually

ALL_NODES = "/api/v1/nodes/?page_size=10000"
COLOURS = ["state", "utilization", "memory", "temperature", "team"]


def measure(bench: Bench) -> Iterator[Row]:
    cards = len(bench.fleet.nodes) * CARDS_PER_NODE
    eventually(lambda: bench.admin.get("/api/v1/fleet/").json()["usage"]["usedGPUs"], 120)
    listed = bench.admin.get(ALL_NODES).json()["results"]
    assert sum(node["totalGPUs"] for node in listed) == cards
    assert sum(node["allocatedGPUs"] for node in listed) == bench.fleet.allocated.total()
    assert all(node["gpuDutyCycle"] is not None for node in listed)

    name, peer = "`kubectl get nodes`", bench.kubectl("get", "nodes", runs=15)
    views = [f"/nodes/?colour={colour}" for colour in COLOURS] * 12
    for who, visitor in [("admin", bench.admin), ("member", bench.member)]:
        yield Row.faster(
            f"Fleet page as {who}, {cards:,} cards", visitor.time(views), name, peer, 2
        )
    times = bench.admin.time([ALL_NODES] * 60)
    yield Row.faster(f"All {len(listed):,} nodes with allocation by API", times, name, peer, 2)

    some = bench.chance.sample(bench.fleet.nodes, min(30, len(listed)))
    for work, paths in {
        "Node page": [f"/nodes/{node}/" for node in some],
        "One node by API": [f"/api/v1/nodes/{node}/" for node in some],
        "A node's charts, never cached": [f"/api/v1/nodes/{node}/charts/" for node in some],
        "Fleet totals by API": ["/api/v1/fleet/"] * 30,
    }.items():
        times = bench.admin.time(paths)
        yield Row.within(work, times, "the job list page", bench.job_list_page, 3)

    polls, firsts = [], []
    for _ in range(7):
        polls.append(timed(poll))
        firsts.append(timed(lambda: bench.admin.get("/nodes/")))
    work = f"One metrics poll, {cards:,} cards"
    yield Row.within(work, polls, "its period", settings.METRICS_POLL_SECONDS, 0.2)
    yield Row("The one fleet page that loads a poll's readings", spread(firsts), "", "", "", True)
