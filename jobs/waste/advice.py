"""What a finished job's readings say about the size that it asked for."""

from collections.abc import Iterator
from statistics import fmean

from core.replies import Reply
from jobs.history.models import GpuHistory
from jobs.history.traces import CardSummary, Summary
from jobs.models import Job
from nodes import fleet

FEWEST_SAMPLES = 20
LOW_PERCENT = 40
HEADROOM = 1.25


class Advice(Reply):
    finding: str
    next_step: str


def for_job(job: Job) -> list[Advice]:
    if not job.is_finished:
        return []
    summaries = GpuHistory.objects.filter(job_id=job.pk).values_list("summary", flat=True)
    return list(advise(list(summaries)))


def advise(summaries: list[Summary]) -> Iterator[Advice]:
    """Says nothing of shared cards, or of pods with too few readings."""
    pods = [
        cards
        for summary in summaries
        if (cards := list(summary.cards.values()))
        and min(card.samples for card in cards) >= FEWEST_SAMPLES
    ]
    if not pods:
        return
    busy = [[card for card in cards if card.busy_samples] for cards in pods]
    working = [card for cards in busy for card in cards]
    if not working:
        yield Advice(
            "None of its GPUs was busy in any reading.",
            "Check that the code uses CUDA, or run it without a GPU.",
        )
        return
    found = [*_on_count(pods, busy), *_on_load(working), *_on_memory(working)]
    yield from found or [Advice(f"Its GPUs averaged {_load(working):.0f}%.", "The size fits.")]


def _on_count(pods: list[list[CardSummary]], busy: list[list[CardSummary]]) -> Iterator[Advice]:
    if (used := max(map(len, busy))) < (held := max(map(len, pods))):
        yield Advice(
            f"No pod used more than {used} of its {held} GPUs.",
            f"Ask for {used} per worker, or start a process for each GPU, as torchrun does.",
        )
    if unused := busy.count([]):
        yield Advice(
            f"{unused} of its {len(pods)} measured pods never used a GPU.",
            "Give those none, or run fewer workers.",
        )


def _load(cards: list[CardSummary]) -> float:
    return fmean(
        [card.utilization_sum / card.samples for card in cards], [card.samples for card in cards]
    )


def _on_load(cards: list[CardSummary]) -> Iterator[Advice]:
    if (load := _load(cards)) < LOW_PERCENT:
        yield Advice(
            f"The GPUs that it used averaged {load:.0f}%.",
            "They may have waited for data: try more loader processes and CPUs, or larger batches.",
        )


def _on_memory(cards: list[CardSummary]) -> Iterator[Advice]:
    if not all(card.peak_memory and card.memory_total for card in cards):
        return
    peak = max(card.peak_memory or 0 for card in cards)
    total = min(card.memory_total or 0 for card in cards)
    if 100 * peak / total >= LOW_PERCENT:
        return
    smaller = (
        (memory, node.model)
        for node in fleet.current().by_name.values()
        for card in node.cards[:1]
        if node.model and (memory := card.memory) and HEADROOM * peak <= memory < total / HEADROOM
    )
    _, model = min(smaller, default=(0, "share of a card"))
    yield Advice(
        f"The highest memory reading was {peak / 1024:.1f} of {total / 1024:.0f} GiB.",
        f"Try larger batches, or a smaller GPU: one {model} should hold it.",
    )
