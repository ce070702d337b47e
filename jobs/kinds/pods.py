"""The pod template that a spec stands for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from cluster.requests import amount
from cluster.resources import JsonObject
from core.errors import Refusal
from jobs.kinds.base import Site, compact, literal
from jobs.kinds.options import PodOptions, Role, Toleration
from jobs.kinds.volumes import code_fetcher, volumes_of

GPU = "nvidia.com/gpu"
GPU_MODEL = "nvidia.com/gpu.product"
GPU_MEMORY = "aliyun.com/gpu-mem"
RDMA = "rdma/hca"
LIVE_OUTPUT = {"PYTHONUNBUFFERED": "1"}  # or prints reach the log only in blocks of 8 KiB


class PodField(NamedTuple):
    """A variable's value that the kubelet takes from the pod itself."""

    path: str


class Expanding(NamedTuple):
    """A variable's value in which `$(NAME)` stands for an earlier variable."""

    text: str


Variables = Mapping[str, str | PodField | Expanding]


@dataclass(frozen=True)
class Pod:
    """What a kind decides about one role's pods."""

    container: str
    role: Role = field(default_factory=Role)
    variables: Variables = field(default_factory=dict)
    trains: bool = True  # a launcher or a parameter server takes none of the job's resources
    runs_command: bool = True
    prelude: str = ""  # shell lines to run before the command
    ports: Mapping[str, int | None] = field(default_factory=dict)
    gpu_resource: str = GPU

    def template(self, spec: PodOptions, site: Site) -> JsonObject:
        requests, limits = self._resources(spec)
        volumes, mounts = volumes_of(spec)
        main = {
            "name": self.container,
            "image": self.role.image or spec.image,
            "imagePullPolicy": spec.image_pull_policy,
            "command": self._command(spec),
            "workingDir": spec.working_dir,
            "env": environment(spec.envs, spec.secret_envs, {**LIVE_OUTPUT, **self.variables}),
            "ports": [{"name": n, "containerPort": port} for n, port in self.ports.items() if port],
            "resources": compact({"requests": requests, "limits": limits}),
            "securityContext": {"capabilities": {"add": ["IPC_LOCK"]}} if RDMA in limits else None,
            "volumeMounts": mounts,
        }
        pod = {
            "containers": [compact(main)],
            "initContainers": code_fetcher(spec, requests),
            "volumes": volumes,
            "imagePullSecrets": [{"name": name} for name in spec.image_pull_secrets],
            **self._placement(spec, has_gpus=self.gpu_resource in limits),
            **_privileges(spec),
            "restartPolicy": "Never",
        }
        metadata = site.marks(spec)
        eni = {"k8s.aliyun.com/eni": "true"} if spec.use_eni else {}
        metadata["annotations"] = {
            **metadata.get("annotations", {}),
            **eni,
            **self.role.annotations,
        }
        return {"metadata": compact(metadata), "spec": compact(pod)}

    def _command(self, spec: PodOptions) -> list[str]:
        if not (self.runs_command and spec.command):
            return []
        before = ["sh", "-c", f'{self.prelude}\nexec "$@"', "sh"] if self.prelude else []
        return [literal(word) for word in [*before, spec.shell, "-c", spec.command]]

    def _resources(self, spec: PodOptions) -> tuple[JsonObject, JsonObject]:
        if spec.gpu_count and spec.gpu_memory:
            spec.refuse("gpu_memory", "Ask for whole GPUs or for a share of one, not both.")
        role = self.role
        amounts: JsonObject = {}
        if self.trains:
            amounts = {"cpu": spec.cpu, "memory": spec.memory, self.gpu_resource: spec.gpu_count}
            amounts |= {GPU_MEMORY: spec.gpu_memory, RDMA: int(spec.enable_rdma), **spec.devices}
        amounts |= compact(
            {"cpu": role.cpu, "memory": role.memory, self.gpu_resource: role.gpu_count}
        )
        requests = {name: size for name, size in amounts.items() if size}
        limits = compact({"cpu": role.cpu_limit, "memory": role.memory_limit})
        for name, limit in limits.items():  # an operator would take the job, and make no pod
            if amount(limit) < amount(asked := requests.get(name, 0)):
                raise Refusal(f"A role's {name} limit of {limit} is below its request of {asked}.")
        return requests, requests | limits

    def _placement(self, spec: PodOptions, *, has_gpus: bool) -> JsonObject:
        selectors = dict(self.role.node_selectors or spec.node_selectors)
        takes_model = self.trains or (has_gpus and GPU_MODEL not in selectors)
        model = spec.gpu_model if takes_model else None
        if model and selectors.setdefault(GPU_MODEL, model) != model:
            spec.refuse("gpu_model", "The node selectors name another model.")
        tolerations = [_toleration(each) for each in spec.tolerations]
        if has_gpus:
            tolerations.append({"key": GPU, "operator": "Exists", "effect": "NoSchedule"})
        return {
            "nodeSelector": selectors,
            "tolerations": tolerations,
            "priorityClassName": spec.priority_class_name,
            "schedulerName": spec.scheduler_name,
        }


def affinity_of(policy: str, constraint: str, peers: Mapping[str, str]) -> JsonObject:
    selector = {"matchLabels": dict(peers)}
    term: JsonObject = {"labelSelector": selector, "topologyKey": "kubernetes.io/hostname"}
    if constraint == "preferred":
        term = {"weight": 100, "podAffinityTerm": term}
    towards = "podAntiAffinity" if policy == "spread" else "podAffinity"
    return {towards: {f"{constraint}DuringSchedulingIgnoredDuringExecution": [term]}}


def environment(
    texts: Mapping[str, str], secrets: Mapping[str, str], defaults: Variables | None = None
) -> list[JsonObject]:
    """The user's own variables win over `defaults`."""
    sources = {name: _source(value) for name, value in {**(defaults or {}), **texts}.items()}
    for name, reference in secrets.items():
        secret, _, key = reference.partition("/")
        sources[name] = {"valueFrom": {"secretKeyRef": {"name": secret, "key": key or name}}}
    return [{"name": name, **source} for name, source in sources.items()]


def _source(value: str | PodField | Expanding) -> JsonObject:
    if isinstance(value, PodField):
        return {"valueFrom": {"fieldRef": {"fieldPath": value.path}}}
    return {"value": value.text if isinstance(value, Expanding) else literal(value)}


def _toleration(toleration: Toleration) -> JsonObject:
    operator = "Equal" if toleration.value else "Exists"
    return compact({**toleration.model_dump(), "operator": operator})


def _privileges(spec: PodOptions) -> JsonObject:
    if spec.use_eni and spec.use_host_network:
        spec.refuse("use_eni", "A pod has its own ENI or the host's network, not both.")
    identity = {
        "runAsNonRoot": spec.is_non_root or None,
        "runAsUser": spec.run_as_user,
        "runAsGroup": spec.run_as_group,
        "supplementalGroups": spec.supplemental_groups,
    }
    return {
        "serviceAccountName": spec.service_account_name,
        "securityContext": compact(identity),
        "hostNetwork": spec.use_host_network or None,
        "dnsPolicy": "ClusterFirstWithHostNet" if spec.use_host_network else None,
        "hostPID": spec.use_host_pid or None,
        "hostIPC": spec.use_host_ipc or None,
    }
