"""Turns the series of one moment into one reading per physical card."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from nodes import partitions
from nodes.inventory import Record
from nodes.metrics.catalog import METRICS, Labels, Measure

Values = dict[Measure, float]

BUSY_PERCENT = 5
CARD_WIDE = {Measure.UTILIZATION, Measure.TEMPERATURE, Measure.POWER, Measure.XID, Measure.HEALTH}


class Use(Record, array_like=True):
    """In percent, MiB, °C and W. None is unknown."""

    utilization: float | None = None
    memory_used: float | None = None
    memory_total: float | None = None
    temperature: float | None = None
    power: float | None = None
    xid: int | None = None


class Reading(Use):
    index: int | None = None
    uuid: str = ""
    model: str = ""
    healthy: bool | None = None
    partitions: int = 0
    pods: dict[str, Use | None] = {}  # those that the exporter names, with their own use if known


def known_sum(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) if known else None


def known_mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def read_cards(samples: Iterable[tuple[Labels, float]]) -> list[Reading]:
    """For one node's samples."""
    cards: dict[str, _Card] = {}
    for labels, value in samples:
        uuid = labels.card_uuid
        index = labels.gpu or labels.minor_number or labels.gpu_id
        if key := uuid or index:
            card = cards.get(key) or cards.setdefault(key, _Card(uuid))
            card.add(index, labels, value)
    return sorted((card.reading() for card in cards.values()), key=lambda card: card.index or 0)


class _Card:
    """Gathers one card's samples. Repeats of a figure are never added up: the largest stays."""

    def __init__(self, uuid: str) -> None:
        self.uuid = uuid
        self.index = self.model = ""
        self.whole: Values = {}
        self.by_partition: defaultdict[str, Values] = defaultdict(dict)
        self.by_slot: defaultdict[str, Values] = defaultdict(dict)  # by pod, on a time-shared card
        self.by_container: defaultdict[tuple[str, str], Values] = defaultdict(dict)
        self.profiles: dict[str, str] = {}
        self.pods: defaultdict[str, set[str]] = defaultdict(set)  # with their partitions

    def add(self, index: str, labels: Labels, value: float) -> None:
        measure, ceiling, scale = METRICS[labels.name or labels.averaged]
        self.index = self.index or index
        self.model = self.model or labels.modelName or labels.card_model
        pod, partition = labels.workload, labels.GPU_I_ID or labels.gpu_partition_id
        values = self.whole
        if partition and partition != "NA":
            self.profiles[partition] = labels.GPU_I_PROFILE
            own = self.by_partition[partition]
            values = self.whole if measure in CARD_WIDE else own
        elif labels.vgpu:
            values = self.by_slot[pod]
        elif measure is Measure.USED_BY_POD or (
            labels.allocate_mode == "share" and measure is Measure.USED
        ):
            container = labels.container_name or labels.exported_container or labels.container
            values = self.by_container[pod, container]
        elif labels.allocate_mode == "share" and measure is Measure.TOTAL:
            values = {}  # the pod's allowance, not the card's size
        if pod:
            self.pods[pod].add(partition)
        if 0 <= value <= ceiling and value * scale > values.get(measure, -1):  # NaN fails too
            values[measure] = value * scale

    def reading(self) -> Reading:
        # With no row for the whole card, each slot's row is a copy of it.
        card: Values = {}
        for values in self.by_slot.values():
            card |= {key: max(value, card.get(key, 0)) for key, value in values.items()}
        card |= self.whole
        use = _use(card)
        if self.by_partition:
            use = self._of_partitions(card, use)
        if use.memory_used is None:
            use.memory_used = known_sum(v.get(Measure.USED) for v in self.by_container.values())
        return Reading(
            use.utilization,
            use.memory_used,
            use.memory_total,
            index=int(self.index) if self.index.isdecimal() else None,
            uuid=self.uuid,
            model=self.model,
            temperature=card.get(Measure.TEMPERATURE),
            power=card.get(Measure.POWER),
            xid=int(card.get(Measure.XID, 0)) or None,
            healthy=bool(card[Measure.HEALTH]) if Measure.HEALTH in card else None,
            partitions=len(self.by_partition),
            pods={pod: self._of_pod(pod) for pod in self.pods},
        )

    def _of_partitions(self, card: Values, whole: Use) -> Use:
        parts = {name: _use(values) for name, values in self.by_partition.items()}
        utilization = whole.utilization
        if any(self.profiles.values()):  # under MIG, GPU_UTIL is a false 0
            weighted = _sum_of_all(
                None if part.utilization is None or not share else part.utilization * share
                for name, part in parts.items()
                for share in [partitions.share_of(self.profiles[name], self.model)]
            )
            utilization = card.get(Measure.ACTIVITY, weighted and min(weighted, 100))
        used = card.get(Measure.USED, _sum_of_all(part.memory_used for part in parts.values()))
        total = whole.memory_total or _sum_of_all(part.memory_total for part in parts.values())
        return Use(utilization, used, total)

    def _of_pod(self, pod: str) -> Use | None:
        if own := self.pods[pod] & self.by_partition.keys():
            if any(own & theirs for other, theirs in self.pods.items() if other != pod):
                return None
            parts = [_use(self.by_partition[name]) for name in own]
            return Use(
                known_mean(part.utilization for part in parts),
                _sum_of_all(part.memory_used for part in parts),
                _sum_of_all(part.memory_total for part in parts),
            )
        if pod in self.by_slot:
            # A figure is the pod's own only beside a row for the whole card.
            mine = {key: value for key, value in self.by_slot[pod].items() if key in self.whole}
            return Use(mine.get(Measure.UTILIZATION), mine.get(Measure.USED)) if mine else None
        containers = [values for (owner, _), values in self.by_container.items() if owner == pod]
        used = known_sum(max(values.values(), default=None) for values in containers)
        return None if used is None else Use(memory_used=used)


def _use(values: Values) -> Use:
    used, free = values.get(Measure.USED), values.get(Measure.FREE)
    total = None if used is None or free is None else used + free + values.get(Measure.RESERVED, 0)
    utilization = values.get(Measure.UTILIZATION, values.get(Measure.ACTIVITY))
    return Use(utilization, used, values.get(Measure.TOTAL, total))


def _sum_of_all(values: Iterable[float | None]) -> float | None:
    """Unknown if any part is."""
    parts = list(values)
    return None if None in parts else known_sum(parts)
