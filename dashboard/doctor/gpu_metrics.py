"""Checks that Prometheus has GPU metrics, and that their labels lead to our nodes and pods."""

from collections.abc import Iterator

from django.conf import settings

from cluster.prometheus import prometheus
from dashboard.doctor.findings import Finding, Grade, some_of
from nodes import fleet
from nodes.metrics.catalog import HOST_LABELS, Labels, selector
from nodes.metrics.poll import readings_by_node
from nodes.metrics.readings import Reading
from nodes.state import NodeState


def check() -> Iterator[Finding]:
    if not (server := prometheus()):
        text = "No Prometheus was found, so no page shows utilization."
        yield Finding(Grade.NOTE, text, "Set GPUDECK_PROMETHEUS_URL.")
        return
    if not (series := server.query(selector(), Labels).data.result):
        fix = "Have it scrape dcgm-exporter, or AMD's device-metrics-exporter."
        if settings.PROMETHEUS_LABELS:
            fix += f" Only series with {settings.PROMETHEUS_LABELS} count."
        yield Finding(Grade.FAIL, "Prometheus answers, but has no GPU series.", fix)
        return
    nodes = fleet.current().by_name
    readings = {name: cards for name, cards in readings_by_node(series, nodes).items() if cards}
    if not readings:
        yield Finding(
            Grade.FAIL,
            f"None of the {len(series):,} GPU series names a card on one of our nodes.",
            f"Give them the node's name in one of {', '.join(HOST_LABELS)}; keep UUID and gpu.",
        )
        return
    cards = [card for each in readings.values() for card in each]
    yield Finding(Grade.OK, f"Readings of {len(cards):,} cards on {len(readings):,} nodes.")
    if silent := [name for name, node in nodes.items() if node.cards and name not in readings]:
        fix = "Run the exporter there too: it may have to tolerate their taints."
        yield Finding(Grade.NOTE, f"No readings from {some_of(silent)}.", fix)
    held = [name for name in readings if nodes[name].inventory.holders]
    if held and not any(_names_a_holder(readings[name], nodes[name]) for name in held):
        yield Finding(
            Grade.NOTE,
            "No series names the pod that holds its card, so jobs may show no utilization.",
            "Set DCGM_EXPORTER_KUBERNETES=true, and keep the labels namespace and pod.",
        )


def _names_a_holder(cards: list[Reading], node: NodeState) -> bool:
    holders = {each.key for each in node.inventory.holders}
    return any(holders & card.pods.keys() for card in cards)
