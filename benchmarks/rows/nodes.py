from collections.abc import Iterator

from django.conf import settings

from benchmarks.bench import Bench
from benchmarks.fleet import CARDS_PER_NODE
from benchmarks.queries import VARIED
from benchmarks.report import Row, spread
from benchmarks.timing import timed
from nodes.metrics.poll import poll

ALL_NODES = "/api/v1/nodes/?page_size=10000"


def measure(bench: Bench) -> Iterator[Row]:
    nodes, cards = bench.fleet.nodes, len(bench.fleet.nodes) * CARDS_PER_NODE
    kubectl = bench.peers.kubectl("`kubectl get nodes`", "get", "nodes", runs=9, shows=nodes[-1])
    arena = bench.peers.arena("`arena top node`", "top", "node", runs=2, shows=nodes[-1])
    targets = {kubectl: 2, arena: 20}

    views = [f"/nodes/?colour={colour}" for colour in VARIED["/nodes/"]["colour"]] * 12
    for who, visitor in bench.people.items():
        yield from bench.faster(f"Fleet page as {who}, {cards:,} cards", visitor, views, targets)
    work = f"All {len(nodes):,} nodes with allocation by API"
    yield from bench.faster(work, bench.admin, [ALL_NODES] * 60, targets)

    polls, firsts = [], []
    for _ in range(3):
        polls.append(timed(poll))
        firsts.append(bench.admin.time("/nodes/"))
    work = f"One metrics poll, {cards:,} cards"
    yield Row.within(work, polls, "its period", settings.METRICS_POLL_SECONDS, 0.2)
    yield Row("The one fleet page that loads a poll's readings", spread(firsts))
