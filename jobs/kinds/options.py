"""The options that kinds share, under Arena's names where it has one."""

from typing import Annotated, Literal

from pydantic import Field

from jobs.kinds import values
from jobs.kinds.spec import (
    CODE,
    DATA,
    ENVIRONMENT,
    LIFETIME,
    PLACEMENT,
    PRIVILEGES,
    RESOURCES,
    TENSORBOARD,
    JobSpec,
    Options,
    option,
)

MOST_WORKERS = 2048
MOST_GPUS = 128  # of one pod

PodCount = Annotated[values.Count, Field(le=MOST_WORKERS)]
GpuCount = Annotated[values.Count, Field(le=MOST_GPUS)]

Image = Annotated[values.Image, option("Image", example="pytorch/pytorch:latest", wide=True)]
Gpus = Annotated[GpuCount, option("GPUs per worker")]
Workers = Annotated[PodCount, Field(ge=1), option("Workers")]
Cpu = Annotated[values.Cores | None, option("CPU cores per worker", RESOURCES, example="4")]
Memory = Annotated[values.Bytes | None, option("Memory per worker", RESOURCES, example="16Gi")]
Envs = Annotated[
    dict[values.VariableName, values.Text],
    option("Variables", ENVIRONMENT, "Values arrive exactly as written."),
]
SecretEnvs = Annotated[
    dict[values.VariableName, values.SecretKey],
    option(
        "Variables from secrets",
        ENVIRONMENT,
        "One of the team's secrets and a key in it. The key defaults to the variable's name.",
        columns=("Name", "secret/key"),
        suggest=",secret-keys",
    ),
]
NodeSelectors = Annotated[
    dict[values.LabelKey, values.LabelValue],
    option(
        "Node selectors", PLACEMENT, "Labels that a node must have.", columns=("Label", "Value")
    ),
]
PullPolicy = Annotated[
    Literal["Always", "IfNotPresent", "Never"] | None,
    option("Image pull policy", ENVIRONMENT, "By default Always for `latest`, else IfNotPresent."),
]
PullSecrets = Annotated[
    list[values.ObjectName], option("Image pull secrets", ENVIRONMENT, suggest="registry-secrets")
]
Retry = Annotated[
    values.Count, option("Retries", LIFETIME, "How many failures to start again from.")
]
Deadline = Annotated[
    values.Seconds | None,
    option("Time limit", LIFETIME, "It fails if it runs for longer.", example="12h"),
]
TimeToLive = Annotated[
    values.Seconds | None,
    option("Keep in the cluster for", LIFETIME, "After it has finished.", example="7d"),
]
ProcessesPerWorker = Annotated[
    values.ProcessCount | None,
    option("Processes per worker", RESOURCES, "A number, auto, cpu or gpu.", example="One per GPU"),
]


class Toleration(Options):
    key: Annotated[values.LabelKey | None, option("Key")] = None
    value: Annotated[values.LabelValue | None, option("Value", example="Any value")] = None
    effect: Annotated[
        Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None, option("Effect")
    ] = None


class HostFolder(Options):
    host_path: Annotated[values.Folder, option("Folder on the node")]
    container_path: Annotated[values.Folder | None, option("Mounted at")] = None


class PodOptions(JobSpec):
    """A command that runs in pods which we shape."""

    image: Image
    command: Annotated[
        values.Command,
        option("Command", about="A shell runs it, exactly as written.", example="python train.py"),
    ]
    gpu_count: Gpus = 0

    envs: Envs = {}
    secret_envs: SecretEnvs = {}
    working_dir: Annotated[
        values.Folder | None, option("Working folder", ENVIRONMENT, example="The image's own")
    ] = None
    shell: Annotated[Literal["sh", "bash"], option("Shell", ENVIRONMENT)] = "sh"
    image_pull_policy: PullPolicy = None
    image_pull_secrets: PullSecrets = []

    gpu_model: Annotated[
        values.LabelValue | None,
        option("GPU model", RESOURCES, example="Any", suggest="gpu-models"),
    ] = None
    gpu_memory: Annotated[
        values.Count,
        option("Shared GPU memory", RESOURCES, "GiB of a card on a GPU-share node, per worker."),
    ] = 0
    cpu: Cpu = None
    memory: Memory = None
    share_memory: Annotated[
        values.Bytes, option("Shared memory", RESOURCES, "The size of /dev/shm, for data loaders.")
    ] = "2Gi"
    devices: Annotated[
        dict[values.DeviceName, values.Count],
        option(
            "Other devices",
            RESOURCES,
            "Per worker, such as amd.com/gpu or nvidia.com/mig-1g.10gb.",
            columns=("Resource", "Count"),
        ),
    ] = {}

    dataset: Annotated[
        dict[values.ObjectName, values.Folder],
        option("Volumes", DATA, columns=("Volume claim", "Mounted at"), suggest="claims,"),
    ] = {}
    config_files: Annotated[
        dict[values.Folder, values.Text],
        option("Files", DATA, "Small files to put in each pod.", columns=("Full path", "Content")),
    ] = {}
    data_dirs: Annotated[list[HostFolder], option("Host folders", DATA)] = []

    sync_mode: Annotated[Literal["git", "rsync", "hdfs"] | None, option("Fetch code by", CODE)] = (
        None
    )
    sync_source: Annotated[
        values.Source | None,
        option("Source", CODE, "It lands in `code` under the working folder, or else in /code."),
    ] = None
    sync_branch: Annotated[values.Source | None, option("Git branch or tag", CODE)] = None
    sync_secret: Annotated[
        values.ObjectName | None, option("Git credentials", CODE, suggest="git-secrets")
    ] = None
    sync_image: Annotated[values.Image | None, option("Image that fetches", CODE)] = None

    node_selectors: NodeSelectors = {}
    tolerations: Annotated[
        list[Toleration], option("Tolerations", PLACEMENT, "Taints that a node may have.")
    ] = []
    priority_class_name: Annotated[
        values.ObjectName | None, option("Priority class", PLACEMENT, suggest="priority-classes")
    ] = None
    scheduler_name: Annotated[values.ObjectName | None, option("Scheduler", PLACEMENT)] = None

    service_account_name: Annotated[
        values.ObjectName | None, option("Service account", PRIVILEGES, suggest="service-accounts")
    ] = None
    run_as_user: Annotated[values.Count | None, option("Run as user id", PRIVILEGES)] = None
    run_as_group: Annotated[values.Count | None, option("Run as group id", PRIVILEGES)] = None
    supplemental_groups: Annotated[list[values.Count], option("Further group ids", PRIVILEGES)] = []
    is_non_root: Annotated[bool, option("Refuse to run as root", PRIVILEGES)] = False
    enable_rdma: Annotated[bool, option("RDMA", PRIVILEGES, alias="enableRDMA")] = False
    use_eni: Annotated[bool, option("Alibaba ENI", PRIVILEGES, alias="useENI")] = False
    use_host_network: Annotated[bool, option("Host network", PRIVILEGES)] = False
    use_host_pid: Annotated[bool, option("Host processes", PRIVILEGES, alias="useHostPID")] = False
    use_host_ipc: Annotated[bool, option("Host IPC", PRIVILEGES, alias="useHostIPC")] = False


class FiniteSpec(PodOptions):
    """A command that ends."""

    use_tensorboard: Annotated[bool, option("Start it beside the job", TENSORBOARD, wide=True)] = (
        False
    )
    training_logdir: Annotated[
        values.Folder,
        option("Log folder", TENSORBOARD, "Unless it is on a volume, its logs end with the job."),
    ] = "/training_logs"
    tensorboard_image: Annotated[
        values.Image | None, option("Image that has it", TENSORBOARD, example="The job's")
    ] = None

    retry: Retry = 0
    active_deadline_seconds: Deadline = None
    ttl_seconds_after_finished: TimeToLive = None


class CommandSpec(FiniteSpec):
    """A command that a group of workers run."""

    workers: Workers = 1
    gang: Annotated[bool, option("Start all pods together or none", PLACEMENT)] = False
    enable_queue: Annotated[bool, option("Wait in kube-queue", PLACEMENT)] = False
    clean_pod_policy: Annotated[
        Literal["None", "Running", "All"] | None,
        option("Pods to delete at the end", LIFETIME, "By default those that still run."),
    ] = None


class Role(Options):
    """How one role's pods differ. Roles that train take the job's values for what is not set."""

    image: Annotated[values.Image | None, option("Image", example="The job's")] = None
    gpu_count: Annotated[GpuCount | None, option("GPUs")] = None
    cpu: Annotated[values.Cores | None, option("CPU cores")] = None
    cpu_limit: Annotated[values.Cores | None, option("CPU limit", example="The same")] = None
    memory: Annotated[values.Bytes | None, option("Memory")] = None
    memory_limit: Annotated[values.Bytes | None, option("Memory limit", example="The same")] = None
    node_selectors: Annotated[
        dict[values.LabelKey, values.LabelValue],
        option("Node selectors", about="Instead of the job's.", columns=("Label", "Value")),
    ] = {}
    annotations: Annotated[dict[values.OwnLabelKey, values.Text], option("Annotations")] = {}


class Counted(Options):
    replicas: Annotated[
        PodCount, option("Pods", about="Leave at 0 to go without this role.", wide=True)
    ] = 0


def check_roles_exist(spec: Options, *fields: str) -> None:
    for field in fields:
        role: Counted = getattr(spec, field)
        if role.chosen() and not role.replicas:
            spec.refuse(f"{field}.replicas", "This role has settings but no pods.")
