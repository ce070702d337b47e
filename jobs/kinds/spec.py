"""The options that kinds share. The form, the API and its schema all come from these fields."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from jobs.kinds import values

MOST_WORKERS = 2048


@dataclass(frozen=True)
class Shown:
    """Where and how the form shows a field. Fields with a section are folded away."""

    section: str = ""
    example: str = ""
    lines: int = 1
    wide: bool = False


class JobSpec(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        alias_generator=to_camel,
        serialize_by_alias=True,
        coerce_numbers_to_str=True,
    )

    type: str
    name: Annotated[values.JobName, Shown(example="resnet-baseline")] = Field(title="Name")
    namespace: values.Namespace = Field(title="Namespace")


class CommandSpec(JobSpec):
    """A command that runs in a group of equal pods."""

    image: Annotated[values.Image, Shown(example="pytorch/pytorch:latest", wide=True)] = Field(
        title="Image"
    )
    command: Annotated[values.Command, Shown(example="python train.py", lines=4, wide=True)] = (
        Field(title="Command", description="A shell runs it in each worker, exactly as written.")
    )
    gpu_count: values.Count = Field(0, ge=0, le=128, title="GPUs per worker")
    workers: values.Count = Field(1, ge=1, le=MOST_WORKERS, title="Workers")

    envs: Annotated[dict[values.VariableName, values.Text], Shown("Environment", wide=True)] = (
        Field(
            {}, max_length=500, title="Variables", description="Values arrive exactly as written."
        )
    )
    working_dir: Annotated[values.Folder | None, Shown("Environment", "The image's own")] = Field(
        None, title="Working folder"
    )
    shell: Annotated[Literal["sh", "bash"], Shown("Environment")] = Field("sh", title="Shell")

    cpu: Annotated[values.Cores | None, Shown("Resources", "4")] = Field(
        None, title="CPU cores per worker"
    )
    memory: Annotated[values.Bytes | None, Shown("Resources", "16Gi")] = Field(
        None, title="Memory per worker"
    )
    share_memory: Annotated[values.Bytes, Shown("Resources")] = Field(
        "2Gi", title="Shared memory", description="The size of /dev/shm, which data loaders use."
    )

    node_selectors: Annotated[
        dict[values.LabelKey, values.LabelValue], Shown("Placement", wide=True)
    ] = Field(
        {},
        max_length=100,
        title="Node selectors",
        description="Labels that a node must have, such as nvidia.com/gpu.product.",
    )
