"""The causes of failure, and how each shows. To know another one, add a `Rule` to `RULES`."""

from typing import NamedTuple


class Rule(NamedTuple):
    cause: str
    deed: str  # follows "It"; `{}` stands for what the pattern's group caught
    advice: str
    pattern: str = ""  # sought in each line of a log's tail, and in Kubernetes' message
    reasons: tuple[str, ...] = ()  # of the pod, its disruption or its container
    exit_codes: tuple[int, ...] = ()  # they count where the log says nothing
    is_symptom: bool = False  # usually of another rank's failure
    is_often_caught: bool = False  # so it counts only as an exception's own line
    is_certain: bool = True
    may_be_the_node: bool = False


EXCEPTION = r"^(?:\[\w{1,20}\]: ?){0,2}((?:\w{1,60}\.){0,8}\w{0,60}(?:Error|Exception)(?::.*)?)$"
# What launchers raise because of something else.
WRAPPERS = r"ChildFailedError|ProcessRaisedException|ProcessExitedException|SignalException"

PYTHON = Rule(
    "exception", "raised {}", "Fix what the traceback points to, then run it again.", EXCEPTION
)
HARDWARE = Rule(
    "hardware",
    "hit a GPU hardware fault",
    "Run it again on another node, and ask a site admin to check this one.",
    r"uncorrectable (?:ECC|NVLink) error|GPU is lost|fallen off the bus"
    r"|Xid[^,]{0,40}?\b(?:48|64|74|79|95|140|143),",
    may_be_the_node=True,
)
GPU_MEMORY = Rule(
    "gpu-memory",
    "ran out of GPU memory",
    "Lower the batch size, or use GPUs with more memory.",
    r"(?:CUDA|HIP)(?: error:)? out of memory|(?:torch|cuda|cuda\.memory)\.OutOfMemoryError"
    r"|RESOURCE_EXHAUSTED: (?:Out of memory|Failed to allocate)|OOM when allocating tensor"
    r"|CUDA_ERROR_OUT_OF_MEMORY|CUBLAS_STATUS_ALLOC_FAILED",
    is_often_caught=True,
)
DEADLINE = Rule(
    "deadline",
    "ran past its time limit",
    "Raise the time limit, or have it save its progress and resume.",
    reasons=("DeadlineExceeded",),
)
UNKNOWN = Rule(
    "unknown",
    "exited with code {}",
    "Nothing at the end of its log is a known cause. Read further up.",
    is_certain=False,
    may_be_the_node=True,
)

# Where several match, the earlier one wins.
RULES = [
    DEADLINE,
    Rule(
        "preempted",
        "was preempted by a pod of higher priority",
        "Run it again. Retries or a higher priority class would help it through the next time.",
        reasons=("PreemptionByScheduler", "Preempting"),
    ),
    Rule(
        "node-lost",
        "lost its node",
        "Run it again. With retries it would have started again by itself.",
        reasons=(
            *("DeletionByTaintManager", "DeletionByPodGC", "NodeLost", "NodeShutdown"),
            *("Terminated", "Shutdown", "Unknown", "ContainerStatusUnknown"),
        ),
        may_be_the_node=True,
    ),
    Rule(
        "evicted",
        "was evicted from its node",
        "The node was drained or ran short. Run it again, asking for all that it uses.",
        reasons=("Evicted", "EvictionByEvictionAPI", "TerminationByKubelet"),
    ),
    Rule(
        "not-admitted",
        "was turned away by its node",
        "The node could not give what the scheduler had promised. Run it again.",
        reasons=("UnexpectedAdmissionError", "NodeAffinity", "OutOfcpu", "OutOfmemory"),
        may_be_the_node=True,
    ),
    HARDWARE,
    GPU_MEMORY,
    # PaddlePaddle and NCCL say it some lines below their exception.
    GPU_MEMORY._replace(
        pattern=r"Out of memory error on GPU|Cuda failure (?:2 )?'out of memory'",
        is_often_caught=False,
    ),
    Rule(
        "host-memory",
        "ran out of host memory{}",
        "This is not GPU memory. Give it more, or use fewer data loader workers.",
        r"DataLoader worker \(pid \d{1,10}\) is killed by signal: Killed|^MemoryError",
        reasons=("OOMKilled",),
    ),
    Rule(
        "shared-memory",
        "ran out of shared memory",
        "Make /dev/shm larger, or use fewer data loader workers.",
        r"Unexpected bus error encountered in worker|Signal 7 \(SIGBUS\)|Caught signal 7"
        r"|killed by signal: Bus error|insufficient shared memory"
        r"|unable to write to file </torch_|creating shared memory segment /dev/shm/nccl",
    ),
    Rule(
        "driver",
        "has an image that does not suit the GPU or its driver",
        "Use an image built for this GPU and driver, or another GPU model.",
        r"no kernel image is available|driver version is insufficient|NVIDIA driver on your "
        r"system is too old|Driver/library version mismatch|unsatisfied condition: cuda",
        may_be_the_node=True,
    ),
    Rule(
        "no-gpu",
        "found no GPU",
        "Ask for at least one, and use an image built for it. If it had both, ask a site admin "
        "to check the node.",
        r"No (?:CUDA|HIP) GPUs are available|Found no NVIDIA driver|no CUDA-capable device"
        r"|Torch not compiled with CUDA enabled",
        is_often_caught=True,
    ),
    Rule(
        "too-many-processes",
        "started more processes than it has GPUs",
        "Start one process for each GPU.",
        r"Duplicate GPU detected|invalid device ordinal",
    ),
    Rule(
        "cuda",
        "hit an error in a CUDA kernel",
        "This is usually code or data, such as an index out of range. "
        "CUDA_LAUNCH_BLOCKING=1 makes the traceback point at it.",
        r"device-side assert triggered|illegal memory access",
    ),
    Rule(
        "missing-command",
        "could not find “{}” in its image",
        "Check the command's spelling, or use an image that has it.",
        r'exec: "([^"]{1,200})": (?:executable file not found|stat )'
        r"|^\S{0,20}sh: (?:(?:line )?\d{1,6}: )?(?:exec: )?(\S{1,200}): (?:command )?not found$",
        is_often_caught=True,
        exit_codes=(127,),
    ),
    Rule(
        "not-runnable",
        "could not start its command",
        "Check that the command is executable, and built for this node.",
        r"exec format error$",
        reasons=("StartError", "ContainerCannotRun"),
        exit_codes=(126,),
    ),
    Rule(
        "peer-lost",
        "lost touch with the other ranks",
        "That usually means that another rank died or stalled, but no log that was read shows "
        "which. NCCL_DEBUG=INFO tells more about the network.",
        r"Watchdog caught collective operation timeout|nccl(?:System|Remote)Error"
        r"|NCCL error in.{0,200}(?:unhandled system error|remote process exited)"
        r"|NCCL communicator was aborted|Timed out waiting \d{1,10}ms for (?:recv|send) operation"
        r"|Connection (?:closed|reset) by peer(?!['>])"  # HTTP libraries quote it
        r"|Dist(?:Network|Store)Error(?!: The server socket)|Rendezvous(?:Connection|Timeout)Error",
        is_symptom=True,
        is_certain=False,
        may_be_the_node=True,
    ),
    PYTHON,
    Rule(
        "missing-program",
        "could not find “{}”",
        "Check its spelling, the folder that the command starts in, and that it is in the image "
        "or on a volume.",
        r"python[\d.]{0,5}: (?:can't open file '([^']{1,200})': \[Errno 2\]"
        r"|No module named (\S{1,200}))",
    ),
    Rule(
        "arguments",
        "refused its command line: {}",
        "Correct the command, then run it again.",
        r"^[^:]{1,100}: error: ((?:unrecognized arguments|the following arguments"
        r"|argument \S{1,60})[: ].{1,100})",
    ),
    Rule(
        "crash",
        "crashed in native code",
        "PYTHONFAULTHANDLER=1 prints where.",
        r"Signal 11 \(SIGSEGV\)|Segmentation fault",
        exit_codes=(139,),
        may_be_the_node=True,
    ),
    Rule(
        "killed",
        "was killed by a signal",
        "Kubernetes does not say by whom. A lack of host memory is a common cause.",
        r"Signal 9 \(SIGKILL\)",
        exit_codes=(137, 143),
        is_certain=False,
    ),
]

NODE_CAUSES = [rule.cause for rule in (*RULES, UNKNOWN) if rule.may_be_the_node]
