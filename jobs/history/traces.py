"""A pod's readings in a bounded number of buckets, which double in length when they run out."""

from collections.abc import Iterable
from typing import NamedTuple
from uuid import UUID

import msgspec

from nodes.metrics.readings import BUSY_PERCENT, Reading

MOST_BUCKETS = 240

Figures = list[float | None]  # utilization, memory, temperature and power


class CardSample(NamedTuple):
    label: str
    figures: Figures
    memory_total: float | None
    is_whole: bool  # the pod has all of the card


class Sample(NamedTuple):
    at: int
    job_id: UUID
    cards: list[CardSample]


class Bucket(NamedTuple):
    samples: int
    means: Figures

    def joined(self, other: "Bucket") -> "Bucket":
        samples = self.samples + other.samples
        means = [
            (theirs if mine is None else mine)
            if mine is None or theirs is None
            else round((mine * self.samples + theirs * other.samples) / samples, 1)
            for mine, theirs in zip(self.means, other.means, strict=True)
        ]
        return Bucket(samples, means)


class Traces(msgspec.Struct):
    seconds: int  # of a bucket
    cards: dict[str, dict[int, Bucket]] = {}  # by label, then by time divided by `seconds`

    def add(self, samples: Iterable[Sample]) -> None:
        for sample in samples:
            for card in sample.cards:
                buckets = self.cards.setdefault(card.label, {})
                _put(buckets, sample.at // self.seconds, Bucket(1, card.figures))
        while any(len(buckets) > MOST_BUCKETS for buckets in self.cards.values()):
            self.seconds *= 2
            for label, finer in self.cards.items():
                self.cards[label] = {}
                for number, bucket in finer.items():
                    _put(self.cards[label], number // 2, bucket)

    def at(self, moment: int) -> dict[str, Reading]:
        return {
            label: Reading(utilization, memory, temperature=temperature, power=power)
            for label, buckets in self.cards.items()
            if (bucket := buckets.get(moment // self.seconds))
            for utilization, memory, temperature, power in [bucket.means]
        }


def _put(buckets: dict[int, Bucket], number: int, bucket: Bucket) -> None:
    buckets[number] = buckets[number].joined(bucket) if number in buckets else bucket


class CardSummary(msgspec.Struct, array_like=True):
    samples: int = 0
    busy_samples: int = 0
    utilization_sum: float = 0
    peak_memory: float | None = None
    memory_total: float | None = None


class Summary(msgspec.Struct):
    """Of the cards that the pod had to itself. Peaks are exact here, unlike in the traces."""

    cards: dict[str, CardSummary] = {}

    def add(self, samples: Iterable[Sample]) -> None:
        for card in (card for sample in samples for card in sample.cards if card.is_whole):
            utilization, memory, *_ = card.figures
            if utilization is None:
                continue
            so_far = self.cards.setdefault(card.label, CardSummary())
            so_far.samples += 1
            so_far.busy_samples += utilization >= BUSY_PERCENT
            so_far.utilization_sum += utilization
            so_far.memory_total = card.memory_total or so_far.memory_total
            if memory is not None:
                so_far.peak_memory = max(memory, so_far.peak_memory or 0)
