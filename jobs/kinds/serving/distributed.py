"""A model that spans nodes. Each instance is a LeaderWorkerSet's group: a leader and workers."""

from collections.abc import Mapping
from typing import Annotated, Literal

import msgspec

from cluster.objects import Condition, Shape
from cluster.resources import JsonObject, Resource
from jobs.kinds import arena, inference, values
from jobs.kinds.base import Manifest, Member, PodSet, Site, compact
from jobs.kinds.mpi import STATEFUL_SETS
from jobs.kinds.options import GpuCount, PodCount
from jobs.kinds.pods import Expanding, PodField
from jobs.kinds.serving import base, deployments, probes
from jobs.kinds.serving.base import Knobs, ServingKind
from jobs.kinds.serving.deployments import COMMAND_FLAGS, COMMAND_PORTS, CommandServerSpec
from jobs.kinds.serving.knobs import At, Knob, Together, Variable
from jobs.kinds.serving.options import portion_of
from jobs.kinds.serving.pods import WHERE_IT_RUNS, server_template
from jobs.kinds.spec import Options, option
from jobs.status import Report

LEADER_WORKER_SETS = Resource(
    "leaderworkerset.x-k8s.io", "v1", "leaderworkersets", "LeaderWorkerSet"
)
PREFIX = "leaderworkerset.sigs.k8s.io"
GROUP_INDEX, WORKER_INDEX = f"{PREFIX}/group-index", f"{PREFIX}/worker-index"
# Settings of the leader, and what the workers' own are called
BY_ROLE = {name: f"worker{name[0].upper()}{name[1:]}" for name in ("command", *base.AMOUNTS)}

VARIABLES = {
    "MASTER_ADDR": Expanding("$(LWS_LEADER_ADDRESS)"),
    "WORLD_SIZE": PodField(f"metadata.annotations['{PREFIX}/size']"),
    "POD_NAME": PodField("metadata.name"),
    "POD_INDEX": PodField(f"metadata.labels['{WORKER_INDEX}']"),
    "GROUP_INDEX": PodField(f"metadata.labels['{GROUP_INDEX}']"),
}
# The leader's command starts once the whole group has joined. Workers just stay in the cluster.
RAY = {
    "leader": """ray start --head --port=6379 || exit
timeout 300 python3 -c 'import os, ray, time
ray.init("auto")
while sum(node["Alive"] for node in ray.nodes()) < int(os.environ["WORLD_SIZE"]): time.sleep(2)
' || exit
""",
    "worker": 'until ray start --address="$MASTER_ADDR:6379"; do sleep 5; done\n',
}


class Part(Options):
    """How the leader or the workers differ from the service's values."""

    command: Annotated[values.Text | None, option("Its own command")] = None
    gpu_count: Annotated[GpuCount | None, option("GPUs")] = None
    gpu_memory: Annotated[values.Count | None, option("Shared GPU memory")] = None
    gpu_core: Annotated[inference.GpuCore | None, option("Shared GPU compute")] = None
    cpu: Annotated[values.Cores | None, option("CPU cores")] = None
    memory: Annotated[values.Bytes | None, option("Memory")] = None


class DistributedSpec(CommandServerSpec):
    """Pods get MASTER_ADDR, WORLD_SIZE, POD_INDEX, GROUP_INDEX, GPU_COUNT and ROLE."""

    type: Literal["distributed-serving"]
    gpu_count: Annotated[GpuCount, option("GPUs per pod")] = 0
    workers: Annotated[PodCount, option("Workers per instance", about="Besides its leader.")] = 1
    init_backend: Annotated[
        Literal["ray"] | None, option("Backend", about="It is started before the command.")
    ] = None
    leader: Annotated[Part, option("Leader")] = Part()
    worker: Annotated[Part, option("Workers")] = Part()


class _Status(Shape):
    ready_replicas: int = 0
    updated_replicas: int = 0
    conditions: list[Condition] = []


class _Workers(At):
    """The object counts the leader too."""

    def get(self) -> int:
        return int(super().get() or 1) - 1

    def set(self, value: int | None) -> None:
        super().set((value or 0) + 1)


class _GpuCount(Variable):
    def set(self, value: object) -> None:
        super().set(str(value or 0))


def _one_leader(text: str) -> None:
    if text != "1":
        raise ValueError("An instance has exactly one leader.")


class Distributed(ServingKind[DistributedSpec]):
    type = "distributed-serving"
    title = "Multi-node service"
    summary = "One model across several pods, on a LeaderWorkerSet. The leader takes the requests."
    operator = "LeaderWorkerSet"
    spec_type = DistributedSpec
    resources = [LEADER_WORKER_SETS]
    parts = [STATEFUL_SETS]
    chart = type
    takes_weights = True
    front_labels = {WORKER_INDEX: "0"}
    without_surge = deployments.DeploymentKind.without_surge
    arena_listing = base.listing(LEADER_WORKER_SETS, type)
    arena_line = base.serve(
        "distributed",
        {**COMMAND_FLAGS, "worker-num": "workers", "leader-num": arena.Flag("", _one_leader)},
        [probes.spread_options],
        workers=0,
    )

    def build(self, spec: DistributedSpec, site: Site) -> list[Manifest]:
        name, site = self.object_name(spec), self.marked(spec, site)
        ports = deployments.ports_of(spec, COMMAND_PORTS)
        leader = self._template(spec, site, "leader", ports)
        leader["spec"]["containers"][0] |= spec.checks()
        group = {
            "size": spec.workers + 1,
            "restartPolicy": "RecreateGroupOnPodRestart",
            "leaderTemplate": leader,
            "workerTemplate": self._template(spec, site, "worker", {}),
        }
        limits = deployments.rollout_of(spec)
        fields = {
            "replicas": spec.replicas,
            "rolloutStrategy": limits
            and {"type": "RollingUpdate", "rollingUpdateConfiguration": limits},
            "leaderWorkerTemplate": group,
        }
        front = deployments.front_of(spec, site, spec.release, ports, role="leader")
        return [site.object(LEADER_WORKER_SETS, spec, fields, name), *front]

    def _template(
        self, spec: DistributedSpec, site: Site, role: str, ports: dict[str, int]
    ) -> JsonObject:
        part: Part = getattr(spec, role)
        own = spec.model_copy(update={field: v for field, v in part if v is not None})
        if spec.init_backend:
            command = own.command if role == "leader" else part.command or "exec sleep infinity"
            if not command:
                spec.refuse("command", "Say what the leader runs once Ray is up.")
            own = own.model_copy(update={"command": RAY[role] + command})
        variables = {
            **WHERE_IT_RUNS,
            **VARIABLES,
            **spec.model_variables(MODEL_PATH=spec.model_path),
            "GPU_COUNT": str(own.gpu_count),
            "ROLE": "master" if role == "leader" else role,
        }
        site = site.with_labels({"role": role})
        return server_template(own, site, f"{self.chart}-{role}", variables, ports)

    def replicas_at(self, body: JsonObject) -> At:
        return At(body["spec"], "replicas")

    def pod_sets(self, body: JsonObject) -> list[PodSet]:
        group, instances = body["spec"]["leaderWorkerTemplate"], self.instances(body)
        workers = group["workerTemplate"]
        return [
            PodSet("leader", instances, group.get("leaderTemplate") or workers),
            PodSet("worker", instances * (group.get("size", 1) - 1), workers),
        ]

    def member(self, pod_labels: Mapping[str, str]) -> Member:
        index = pod_labels.get(WORKER_INDEX, "")
        number = int(index) if index.isdecimal() else 0
        return Member(bool(number), number, "worker" if number else "leader")

    def progress(self, body: JsonObject) -> Report:
        status = msgspec.convert(body.get("status") or {}, _Status)
        holding = {each.type for each in status.conditions if each.status == "True"}
        return self.report_on(
            body,
            desired=body["spec"].get("replicas", 1),
            available=status.ready_replicas,
            updated=status.updated_replicas,
            is_rolling_out="UpdateInProgress" in holding,
        )

    def surge(self, body: JsonObject, instances: int) -> int:
        return base.share_of(instances, self._limit(body, "maxSurge").get() or 0)

    @staticmethod
    def _limit(body: JsonObject, name: str) -> Knob:
        path = ("rolloutStrategy", "rollingUpdateConfiguration", name)
        return At(body["spec"], *path, write=portion_of)

    def knobs(self, body: JsonObject) -> Knobs:
        templates = [each.template for each in self.pod_sets(body)]
        containers = [each["spec"]["containers"][0] for each in templates]
        leader, worker = (
            base.pod_knobs(each["spec"], container)
            for each, container in zip(templates, containers, strict=True)
        )
        found: Knobs = {
            name: knob if name in BY_ROLE else Together([knob, worker[name]])
            for name, knob in leader.items()
        }
        if templates[0] is not templates[1]:
            found |= {theirs: worker[name] for name, theirs in BY_ROLE.items()}
        for name, container in zip(("gpuCount", "workerGpuCount"), containers, strict=True):
            if name in found and Variable(container, "GPU_COUNT").get():
                found[name] = Together([found[name], _GpuCount(container, "GPU_COUNT")])
        return {
            **found,
            **base.mark_knobs([body, *templates], containers),
            **{name: self._limit(body, name) for name in ("maxSurge", "maxUnavailable")},
            "modelPath": Together([Variable(each, "MODEL_PATH") for each in containers]),
            "replicas": self.replicas_knob(body),
            "workers": _Workers(body["spec"], "leaderWorkerTemplate", "size"),
        }

    def as_options(self, settings: JsonObject) -> JsonObject:
        leader = {name: settings[name] for name in BY_ROLE if name in settings}
        worker = {name: settings[theirs] for name, theirs in BY_ROLE.items() if theirs in settings}
        rest = {name: value for name, value in settings.items() if name not in BY_ROLE}
        return super().as_options(rest) | compact({"leader": leader, "worker": worker})
