"""Reads all cards with one query, whatever the fleet's size."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from datetime import timedelta
from uuid import UUID

from django.conf import settings

from cluster.errors import ClusterError
from cluster.models import Pod, Source
from cluster.prometheus import Series, prometheus
from core import live
from nodes import fleet, signals
from nodes.figures import Figures
from nodes.metrics import history, store
from nodes.metrics.catalog import Labels, selector
from nodes.metrics.readings import Reading, known_mean, read_cards
from nodes.state import NodeState

SOURCE = "prometheus"


def poll() -> None:
    patience = timedelta(seconds=max(4 * settings.METRICS_POLL_SECONDS, 30))
    Source.objects.update_or_create(name=SOURCE, defaults={"stale_after": patience})
    before = fleet.current()
    nodes = before.by_name
    try:
        server = prometheus()
        answer = server.query(selector(), Labels) if server else None
    except ClusterError as error:
        Source.objects.report(SOURCE, Source.State.FAILING, str(error))
        history.record(Figures.sum(node.measured([]).figures for node in nodes.values()))
        return
    readings = readings_by_node(answer.data.result, nodes) if answer else {}
    measured = [node.measured(readings.get(name, [])) for name, node in nodes.items()]
    _store(taken_at := time.time(), readings, measured)
    fleet.adopt(fleet.Fleet({node.name: node for node in measured}, before.revisions, taken_at))
    history.record(Figures.sum(node.figures for node in measured))
    state = Source.State.CURRENT if answer else Source.State.ABSENT
    Source.objects.report(SOURCE, state, " ".join(answer.warnings)[:500] if answer else "")
    live.publish([store.TOPIC])
    if answer:
        signals.measured.send_robust(NodeState, nodes=measured)


def readings_by_node(
    found: Iterable[Series[Labels]], nodes: Mapping[str, NodeState]
) -> dict[str, list[Reading]]:
    """Leaves out series from nodes that are not ours."""
    by_host = defaultdict(list)
    for series in found:
        labels = series.metric
        by_host[labels.hosts, labels.instance].append((labels, series.value[1]))
    ips = Counter(node.facts.ip for node in nodes.values())
    by_ip = {n.facts.ip: n.name for n in nodes.values() if n.facts.ip and ips[n.facts.ip] == 1}
    by_node: defaultdict[str, list[tuple[Labels, float]]] = defaultdict(list)
    strays = []
    for (hosts, instance), samples in by_host.items():
        names = [*map(str.lower, hosts), by_ip.get(instance.rpartition(":")[0], "")]
        if name := next(filter(nodes.__contains__, names), None):
            by_node[name] += samples
        else:
            strays.append(samples)
    # An exporter that was not told its node reports its pod's name as the host.
    clues = [_pod_names(samples[0][0]) for samples in strays]
    pods = Pod.objects.active().filter(name__in={name for names in clues for name in names})
    homes = (
        dict(pods.filter(node_name__in=nodes).values_list("name", "node_name")) if strays else {}
    )
    for names, samples in zip(clues, strays, strict=True):
        if name := next(filter(None, map(homes.get, names)), None):
            by_node[name] += samples
    return {name: read_cards(samples) for name, samples in by_node.items()}


def _pod_names(labels: Labels) -> list[str]:
    return list(filter(None, [labels.Hostname, labels.hostname, labels.pod]))


def _store(taken_at: float, readings: dict[str, list[Reading]], nodes: list[NodeState]) -> None:
    by_pod = {}
    by_job: defaultdict[UUID | None, list[float | None]] = defaultdict(list)
    for node in nodes:
        for holder in node.inventory.holders:
            if uses := node.uses.get(holder.uid):
                by_pod[holder.uid] = uses
                by_job[holder.job_id] += [use.utilization for use in uses.values()]
    means = {str(job_id): known_mean(values) for job_id, values in by_job.items() if job_id}
    known = {job_id: mean for job_id, mean in means.items() if mean is not None}
    store.replace(taken_at, readings, known, by_pod)
