"""What a site admin allows a team. No value means no limit, and 0 means none at all."""

import re
from functools import lru_cache
from typing import Annotated, NamedTuple, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)
from pydantic.alias_generators import to_camel

from core.validation import NOT_BOOLEAN

GIB = 2**30
MOST = 10**8
MIG_PREFIX = "nvidia.com/mig-"
GPU_RESOURCES = ("nvidia.com/gpu", "nvidia.com/gpu.shared", "amd.com/gpu", "aliyun.com/gpu")
GPU_MEMORY_RESOURCES = {"aliyun.com/gpu-mem": 1, "nvidia.com/gpumem": 1 / 1024}


def _profile(text: str) -> str:
    profile = text.removeprefix(MIG_PREFIX).replace("+", ".")
    if not re.fullmatch(r"\d+g\.\d+gb(\.[a-z]+)*", profile, re.ASCII):
        raise ValueError(f"“{text}” is not a MIG profile, such as 1g.10gb.")
    return profile


def _model(text: str) -> str:
    if not (text.isprintable() and words_of(text)):
        raise ValueError(f"“{text}” is not a GPU model, such as H100.")
    return text


def _queue(text: str) -> str:
    if not re.fullmatch(r"([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?", text):
        raise ValueError(f"“{text}” is not a LocalQueue's name.")
    return text


@lru_cache(maxsize=256)
def words_of(model: str) -> frozenset[str]:
    """A limit covers each model that has all its words, however labels spell them."""
    return frozenset(re.findall(r"[a-z0-9]+", model.lower()))


Count = Annotated[int, Field(ge=0, le=MOST), NOT_BOOLEAN]
Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=150)]
Key = Annotated[Name, StringConstraints(to_lower=True, max_length=50)]


class Allowance(NamedTuple):
    """A part of a quota that Kubernetes enforces too."""

    title: str
    unit: str  # in the plural
    amount: int
    worths: dict[str, float]  # of one of each resource that counts, in that unit


class Quota(BaseModel):
    """Absent or null means no limit."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", alias_generator=to_camel, serialize_by_alias=True
    )

    gpus: Count | None = Field(
        None,
        title="GPUs",
        description="A part of a card counts as one, unless it has a limit of its own.",
    )
    shared_gpu_memory: Count | None = Field(
        None, title="Shared GPU memory", description="In GiB, on cards that are shared by memory."
    )
    mig_slices: dict[Annotated[Key, AfterValidator(_profile)], Count] = Field(
        {}, max_length=50, title="MIG slices", description="By profile, such as 1g.10gb."
    )
    cpu: Count | None = Field(
        None, title="CPU", description="In cores. A container that names none asks for 1."
    )
    memory: Count | None = Field(
        None, title="Memory", description="In GiB. A container that names none asks for 1."
    )
    gpus_per_user: Count | None = Field(
        None, title="GPUs per person", description="For everyone without a limit of their own."
    )
    gpus_by_user: dict[Name, Count] = Field(
        {}, max_length=5000, title="Limits of their own", description="GPUs, by user name."
    )
    gpus_by_model: dict[Annotated[Name, AfterValidator(_model)], Count] = Field(
        {},
        max_length=100,
        title="GPUs by model",
        description="A job counts against every model that its node selectors let it land on.",
    )
    kueue_queue: Annotated[Key, AfterValidator(_queue)] = Field(
        "", title="Kueue queue", description="A LocalQueue. Kueue then does the team's queueing."
    )

    @model_validator(mode="after")
    def _has_one_queue(self) -> Self:
        ours = self.gpus_per_user is not None or self.gpus_by_user or self.gpus_by_model
        if self.kueue_queue and ours:
            raise ValueError(
                "Limits per person and per model need GPUDeck's queue, which a team on Kueue "
                "skips. Clear either those or the Kueue queue."
            )
        return self

    @property
    def allowances(self) -> list[Allowance]:
        parts: list[tuple[str, str, int | None, dict[str, float]]] = [
            ("GPUs", "GPUs", self.gpus, dict.fromkeys(GPU_RESOURCES, 1)),
            (
                "Shared GPU memory",
                "GiB of GPU memory",
                self.shared_gpu_memory,
                GPU_MEMORY_RESOURCES,
            ),
            *(
                (f"MIG {profile}", f"{profile} slices", slices, {MIG_PREFIX + profile: 1.0})
                for profile, slices in self.mig_slices.items()
            ),
            ("CPU", "cores", self.cpu, {"cpu": 1}),
            ("Memory", "GiB of memory", self.memory, {"memory": 1 / GIB}),
        ]
        return [
            Allowance(title, unit, n, worths) for title, unit, n, worths in parts if n is not None
        ]

    def gpus_of(self, username: str) -> int | None:
        return self.gpus_by_user.get(username, self.gpus_per_user)
