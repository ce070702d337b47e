"""The pod template that a spec stands for."""

from collections.abc import Mapping
from typing import NamedTuple

from cluster.resources import JsonObject
from jobs.kinds.base import Site
from jobs.kinds.spec import CommandSpec

GPU = "nvidia.com/gpu"


class PodField(NamedTuple):
    """A variable's value that the kubelet takes from the pod itself."""

    path: str


Variables = Mapping[str, str | PodField]


def pod_template(spec: CommandSpec, site: Site, container: str, variables: Variables) -> JsonObject:
    """The user's own variables win over `variables`."""
    # Without this, a CUDA image sees every card on the node although it was given none.
    hidden_gpus = {} if spec.gpu_count else {"NVIDIA_VISIBLE_DEVICES": "void"}
    environment = {**hidden_gpus, **variables, **spec.envs}
    amounts = compact({GPU: spec.gpu_count, "cpu": spec.cpu, "memory": spec.memory})
    main = {
        "name": container,
        "image": spec.image,
        "command": [spec.shell, "-c", literal(spec.command)],
        "workingDir": spec.working_dir,
        "env": [_variable(name, value) for name, value in environment.items()],
        "resources": compact({"limits": amounts}),
        "volumeMounts": [{"name": "shm", "mountPath": "/dev/shm"}],
    }
    pod = {
        "containers": [compact(main)],
        "volumes": [
            {"name": "shm", "emptyDir": {"medium": "Memory", "sizeLimit": spec.share_memory}}
        ],
        "nodeSelector": spec.node_selectors,
        "tolerations": spec.gpu_count
        and [{"key": GPU, "operator": "Exists", "effect": "NoSchedule"}],
        "restartPolicy": "Never",
    }
    # Service links would turn a Service named "master" into a false MASTER_PORT.
    withheld = {"automountServiceAccountToken": False, "enableServiceLinks": False}
    return {"metadata": {"labels": dict(site.labels)}, "spec": compact(pod) | withheld}


def literal(text: str) -> str:
    """Kubernetes expands `$(NAME)` and halves `$$` in commands and variables. This undoes that."""
    return text.replace("$", "$$")


def compact(fields: Mapping[str, object]) -> JsonObject:
    return {name: value for name, value in fields.items() if value}


def _variable(name: str, value: str | PodField) -> JsonObject:
    if isinstance(value, PodField):
        return {"name": name, "valueFrom": {"fieldRef": {"fieldPath": value.path}}}
    return {"name": name, "value": literal(value)}
