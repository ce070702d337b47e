"""The options that services share."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from jobs.kinds import inference, options, values
from jobs.kinds.arena import release_of
from jobs.kinds.inference import ModelUser
from jobs.kinds.options import PodCount, PodOptions
from jobs.kinds.spec import DATA, option

NETWORK = "Network"
ROLLOUT = "Rollout"
SCALING = "Autoscaling"
STORAGE_SCHEMES = ("s3", "gs", "pvc", "hf", "oci", "hdfs", "webhdfs", "http", "https", "file")


def _stored(uri: str) -> str:
    scheme, _, rest = uri.partition("://")
    if not re.fullmatch(r"\S+", rest):
        raise ValueError(f"“{uri:.80}” is not a URI, such as s3://bucket/path.")
    if scheme.lower() not in STORAGE_SCHEMES:
        known = ", ".join(STORAGE_SCHEMES)
        raise ValueError(f"“{scheme:.50}” is not a storage scheme: use one of {known}.")
    return f"{scheme.lower()}://{rest}"


def _portion(value: Any) -> Any:
    found = re.fullmatch(r"(\d{1,4}) ?(%?)", str(value).strip(), re.ASCII)
    if not found:
        raise ValueError(f"“{value!s:.50}” is not a number or a percentage, such as 1 or 25%.")
    return f"{int(found[1])}{found[2]}"


def portion_of(value: int | str | None) -> int | str | None:
    """As Kubernetes wants it."""
    return int(value) if isinstance(value, str) and value.isdecimal() else value


StorageUri = Annotated[values.Word, AfterValidator(_stored)]
Portion = Annotated[str, BeforeValidator(_portion)]
InnerFolder = Annotated[
    values.Word, values.matching(r"[^/\0][^\0]*", "is not a relative path, such as resnet/1.")
]
VersionName = Annotated[
    values.LowerWord,
    values.matching(
        r"[a-z0-9]([-a-z0-9]{0,28}[a-z0-9])?",
        "cannot name a version: use up to 30 letters, digits and hyphens, as in v1-2.",
    ),
]

Version = Annotated[VersionName, option("Version", about="Versions of one name go together.")]
Replicas = Annotated[PodCount, Field(ge=1), option("Instances")]
Gpus = Annotated[options.GpuCount, option("GPUs per instance")]
Storage = Annotated[StorageUri | None, option("Storage URI", example="s3://models/resnet")]
OwnCommand = Annotated[
    values.Text, option("Command", about="Leave it empty to start the server as usual.")
]
MaxSurge = Annotated[
    Portion | None,
    option("Extra instances", ROLLOUT, "How many may run beside the old ones.", example="25%"),
]
MaxUnavailable = Annotated[
    Portion | None,
    option("Missing instances", ROLLOUT, "How many may be down at a time.", example="25%"),
]
MinReplicas = Annotated[
    PodCount, option("Fewest instances", about="At 0 it idles until a request comes.")
]
MaxReplicas = Annotated[PodCount | None, option("Most instances", SCALING)]
Public = Annotated[bool, option("Publish through the cluster's ingress", NETWORK, wide=True)]


class ServiceSpec(ModelUser):
    name: Annotated[values.JobName, option("Name", example="resnet")]

    @property
    def labelled_version(self) -> str:
        return getattr(self, "version", "")

    @property
    def release(self) -> str:
        return release_of(self.name, self.labelled_version)


class ServerSpec(ServiceSpec, PodOptions):
    """A service whose pods we shape."""

    gpu_count: Gpus = 0
    gpu_core: inference.GpuCore = 0
    data_sub_path_exprs: Annotated[
        dict[values.ObjectName, InnerFolder],
        option("Folders within volumes", DATA, columns=("Volume claim", "Folder")),
    ] = {}
    temp_dirs: Annotated[
        dict[values.Namespace, values.Folder],
        option("Scratch folders", DATA, columns=("Name", "Mounted at")),
    ] = {}
    temp_dir_sub_path_exprs: Annotated[
        dict[values.Namespace, InnerFolder],
        option(
            "Folders within scratch folders",
            DATA,
            "Here and within volumes, $(ARENA_POD_NAME) and other variables expand.",
            columns=("Name", "Folder"),
        ),
    ] = {}
    enable_istio: Annotated[bool, option("Add Istio's sidecar", NETWORK, wide=True)] = False

    @property
    def has_accelerator(self) -> bool:
        return bool(self.gpu_count or self.gpu_memory or self.devices)
