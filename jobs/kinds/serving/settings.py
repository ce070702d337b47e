"""What an update can change. Each kind of service has some of it."""

from typing import Annotated, Literal

from pydantic import Field

from jobs.kinds import inference, options, values
from jobs.kinds.inference import MODEL, Percent
from jobs.kinds.options import PodCount, Toleration
from jobs.kinds.serving.options import SCALING, MaxReplicas, MaxSurge, MaxUnavailable, StorageUri
from jobs.kinds.spec import DATA, ENVIRONMENT, METADATA, PLACEMENT, RESOURCES, Options, option

CANARY = "Canary"
WORKERS = "Workers"

# These say how many instances there are and how they are replaced, which a rollback leaves alone.
SIZE = ("replicas", "minReplicas", "maxReplicas", "maxSurge", "maxUnavailable")
WITHOUT_ROLLOUT = (
    "replicas",
    "maxSurge",
    "maxUnavailable",
    "canaryTrafficPercent",
    "canaryPercent",
)

Word = values.Word | None
Count = values.Count | None
CoreShare = Annotated[Percent, Field(multiple_of=5)] | None
Protocol = Literal["v1", "v2", "grpc-v1", "grpc-v2"]
Metric = Literal["concurrency", "rps", "cpu", "memory"]


class Settings(Options):
    """Give only what changes. Null unsets a setting, or an entry of a mapping."""

    image: Annotated[values.Image | None, option("Image", wide=True)] = None
    command: Annotated[values.Text | None, option("Command")] = None
    replicas: Annotated[Annotated[PodCount, Field(ge=1)] | None, option("Instances")] = None
    min_replicas: Annotated[PodCount | None, option("Fewest instances")] = None
    gpu_count: Annotated[options.GpuCount | None, option("GPUs per instance")] = None
    port: Annotated[values.Port | None, option("Port")] = None

    model_name: Annotated[values.LabelValue | None, option("Model name", MODEL)] = None
    model_version: Annotated[values.LabelValue | None, option("Model version", MODEL)] = None
    model_path: Annotated[Word, option("Model path", MODEL, wide=True)] = None
    model_config_file: Annotated[Word, option("Model config file", MODEL)] = None
    monitoring_config_file: Annotated[Word, option("Monitoring config file", MODEL)] = None
    model_repository: Annotated[Word, option("Model repository", MODEL, wide=True)] = None
    model_store: Annotated[Word, option("Model store", MODEL, wide=True)] = None
    allow_metrics: Annotated[bool | None, option("Serve metrics", MODEL)] = None
    storage_uri: Annotated[StorageUri | None, option("Storage URI", MODEL, wide=True)] = None
    model_uri: Annotated[StorageUri | None, option("Model URI", MODEL, wide=True)] = None
    model_format: Annotated[Word, option("Model format", MODEL)] = None
    model_format_version: Annotated[Word, option("Format version", MODEL)] = None
    runtime: Annotated[values.ObjectName | None, option("Runtime", MODEL)] = None
    runtime_version: Annotated[Word, option("Runtime version", MODEL)] = None
    protocol_version: Annotated[Protocol | None, option("Protocol", MODEL)] = None

    canary_traffic_percent: Annotated[
        Percent | None,
        option("Traffic to the newest revision", CANARY, "Per cent. Empty sends it all."),
    ] = None
    canary_percent: Annotated[Percent | None, option("Traffic to the canary", CANARY)] = None
    canary_model: Annotated[
        Word, option("Canary's storage URI or image", CANARY, "Empty removes it.", wide=True)
    ] = None

    workers: Annotated[PodCount | None, option("Workers per instance", WORKERS)] = None
    worker_command: Annotated[values.Text | None, option("Workers' command", WORKERS)] = None
    worker_gpu_count: Annotated[options.GpuCount | None, option("GPUs per worker", WORKERS)] = None
    worker_gpu_memory: Annotated[Count, option("Shared GPU memory per worker", WORKERS)] = None
    worker_gpu_core: Annotated[CoreShare, option("Shared GPU compute per worker", WORKERS)] = None
    worker_cpu: Annotated[values.Cores | None, option("CPU cores per worker", WORKERS)] = None
    worker_memory: Annotated[values.Bytes | None, option("Memory per worker", WORKERS)] = None

    max_replicas: MaxReplicas = None
    scale_metric: Annotated[Metric | None, option("Scale by", SCALING)] = None
    scale_target: Annotated[Count, option("Target per instance", SCALING)] = None
    container_concurrency: Annotated[Count, option("Most requests at once", SCALING)] = None
    timeout: Annotated[values.Seconds | None, option("Request timeout", SCALING)] = None
    max_surge: MaxSurge = None
    max_unavailable: MaxUnavailable = None

    envs: Annotated[
        dict[values.VariableName, values.Text | None], option("Variables", ENVIRONMENT)
    ] = {}
    secret_envs: Annotated[
        dict[values.VariableName, values.SecretKey | None],
        option("Variables from secrets", ENVIRONMENT, columns=("Name", "secret/key")),
    ] = {}
    gpu_memory: Annotated[Count, option("Shared GPU memory", RESOURCES, "In GiB.")] = None
    gpu_core: Annotated[inference.GpuCore | None, option("Shared GPU compute", RESOURCES)] = None
    cpu: Annotated[values.Cores | None, option("CPU cores", RESOURCES)] = None
    memory: Annotated[values.Bytes | None, option("Memory", RESOURCES)] = None
    dataset: Annotated[
        dict[values.ObjectName, values.Folder | None],
        option("Volumes", DATA, columns=("Volume claim", "Mounted at")),
    ] = {}
    node_selectors: Annotated[
        dict[values.LabelKey, values.LabelValue | None],
        option("Node selectors", PLACEMENT, columns=("Label", "Value")),
    ] = {}
    tolerations: Annotated[list[Toleration], option("Tolerations", PLACEMENT)] = []
    labels: Annotated[
        dict[values.OwnLabelKey, values.LabelValue | None], option("Labels", METADATA)
    ] = {}
    annotations: Annotated[
        dict[values.OwnLabelKey, values.Text | None], option("Annotations", METADATA)
    ] = {}

    def changes(self) -> dict[str, object]:
        given = self.model_dump(mode="json", exclude_unset=True)
        if self.tolerations:
            given["tolerations"] = [each.chosen() for each in self.tolerations]
        return given
