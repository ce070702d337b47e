"""What services and model jobs share: the model that they use, and a share of a card."""

from typing import Annotated, TypeVar

from pydantic import Field

from jobs.kinds import values
from jobs.kinds.options import PodOptions
from jobs.kinds.spec import RESOURCES, JobSpec, option

MODEL = "Model"
GPU_CORE = "aliyun.com/gpu-core.percentage"
CORE_NEEDS_MEMORY = "A share of a card's compute goes with a share of its memory."

Percent = Annotated[values.Count, Field(le=100)]
GpuCore = Annotated[
    Percent,
    Field(multiple_of=5),
    option("Shared GPU compute", RESOURCES, "Per cent of a card, in steps of 5."),
]
ModelName = Annotated[
    values.LabelValue | None, option("Model name", MODEL, "Its pods get it as MODEL_NAME.")
]
ModelVersion = Annotated[
    values.LabelValue | None, option("Model version", MODEL, "Its pods get it as MODEL_VERSION.")
]
ModelPath = Annotated[
    values.Word | None,
    option("Model path", MODEL, "Its pods get it as MODEL_PATH.", example="/models/resnet"),
]

P = TypeVar("P", bound=PodOptions)


class ModelUser(JobSpec):
    model_name: ModelName = None
    model_version: ModelVersion = None
    model_source: None = None  # it saves no model

    def model_labels(self) -> dict[str, str | None]:
        if self.model_version and not self.model_name:
            self.refuse("model_name", "Say which model that is a version of.")
        return {"modelName": self.model_name, "modelVersion": self.model_version}

    def model_variables(self, **more: str | None) -> dict[str, str]:
        given = {"MODEL_NAME": self.model_name, "MODEL_VERSION": self.model_version, **more}
        return {name: value for name, value in given.items() if value}


def with_core_share(spec: P, percent: int) -> P:
    if not percent:
        return spec
    if not spec.gpu_memory:
        spec.refuse("gpu_core", CORE_NEEDS_MEMORY)
    return spec.model_copy(update={"devices": {**spec.devices, GPU_CORE: percent}})
