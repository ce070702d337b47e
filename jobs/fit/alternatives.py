"""Changes to a spec that might start now, going by free GPUs alone. The best come first."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cluster.resources import JsonObject
from jobs.fit.shortage import amount
from jobs.kinds.options import CommandSpec, PodOptions
from jobs.kinds.pods import GPU, GPU_MODEL
from jobs.kinds.spec import JobSpec
from nodes.placement import Room


class Idea(NamedTuple):
    summary: str
    changes: JsonObject


def ideas_for(spec: JobSpec, rooms: Sequence[Room]) -> list[Iterator[Idea]]:
    if not isinstance(spec, PodOptions) or not spec.gpu_count:
        return []
    workers = spec.workers if isinstance(spec, CommandSpec) else 1
    selected = [room for room in rooms if spec.node_selectors.items() <= room.labels.items()]
    own = [room for room in selected if spec.gpu_model in (None, room.labels.get(GPU_MODEL))]
    models = _other_models(spec, workers, selected)
    if not isinstance(spec, CommandSpec):
        return [models]
    return [_reshaped(spec, own), models, _smaller(spec, own)]


def _holds(rooms: Sequence[Room], gpus: int) -> int:
    return sum(int(room.free.get(GPU, 0)) // gpus for room in rooms if room.is_ready)


def _shape(workers: int, gpus: int) -> Idea:
    summary = f"{workers:,} worker{'s' * (workers > 1)} of {amount(GPU, gpus)}"
    return Idea(summary, {"workers": workers, "gpuCount": gpus})


def _reshaped(spec: CommandSpec, rooms: Sequence[Room]) -> Iterator[Idea]:
    """As many GPUs, in smaller pods."""
    total = spec.workers * spec.gpu_count
    for gpus in range(spec.gpu_count - 1, 0, -1):
        if not total % gpus and _holds(rooms, gpus) >= total // gpus:
            yield _shape(total // gpus, gpus)


def _other_models(spec: PodOptions, workers: int, rooms: Sequence[Room]) -> Iterator[Idea]:
    by_model = defaultdict(list)
    for room in rooms:
        if spec.gpu_model and room.labels.get(GPU_MODEL) not in (None, spec.gpu_model):
            by_model[room.labels[GPU_MODEL]].append(room)
    for model, own in sorted(by_model.items(), key=lambda each: -card_memory(each[1][0])):
        if _holds(own, spec.gpu_count) >= workers:
            yield Idea(f"Use {model}", {"gpuModel": model})


def _smaller(spec: CommandSpec, rooms: Sequence[Room]) -> Iterator[Idea]:
    """Halves again and again, since what holds it back may be quota."""
    widest = max((int(room.free.get(GPU, 0)) for room in rooms if room.is_ready), default=0)
    gpus = min(spec.gpu_count, widest)
    workers = min(spec.workers, _holds(rooms, gpus)) if gpus else 0
    while workers and gpus:
        if (workers, gpus) != (spec.workers, spec.gpu_count):
            yield _shape(workers, gpus)
        workers, gpus = (workers // 2, gpus) if workers > 1 else (1, gpus // 2)


def card_memory(room: Room) -> int:
    """In MiB, or 0 where the node does not say."""
    memory = room.labels.get("nvidia.com/gpu.memory", "")
    return int(memory) if memory.isdecimal() else 0
