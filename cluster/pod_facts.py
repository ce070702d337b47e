"""What we keep of a pod. Its commands and environment are left in the cluster."""

from datetime import datetime

import msgspec

from cluster.objects import LAST_APPLIED, Condition, Metadata, Shape
from cluster.requests import ContainerSpec, PodSpec, Requests
from cluster.scheduling import NodeRules


class Spell(Shape):
    """A time that a container spent waiting or running, or how that ended."""

    reason: str = ""
    message: str = ""
    exit_code: int | None = None
    started_at: datetime | None = None
    finished_at: datetime | None = None


class State(Shape):
    waiting: Spell | None = None
    running: Spell | None = None
    terminated: Spell | None = None


class ContainerStatus(Shape):
    name: str
    restart_count: int = 0
    ready: bool = False
    state: State = msgspec.field(default_factory=State)
    last_state: State = msgspec.field(default_factory=State)


class Container(Shape):
    name: str
    image: str
    state: State
    last_state: State
    restarts: int = 0
    is_init: bool = False
    is_sidecar: bool = False
    is_ready: bool = False

    @property
    def trouble(self) -> Spell | None:
        """Why this container waits or has failed, unless that is just the normal start-up."""
        if (waiting := self.state.waiting) and waiting.reason not in ("", "PodInitializing"):
            return waiting
        if (ended := self.state.terminated) and ended.exit_code and not self.is_sidecar:
            return ended
        return None


class PodFacts(Shape):
    created_at: datetime
    status: str
    containers: list[Container]
    requests: Requests = {}
    limits: Requests = {}
    node_selector: dict[str, str] = {}
    rules: NodeRules | None = None  # while it has no node
    priority: str = ""
    has_deadline: bool = False
    has_claims: bool = False
    scheduler: str = "default-scheduler"
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    message: str = ""  # why it is not running, in Kubernetes' words
    disruption: str = ""  # why Kubernetes is removing it, such as PreemptionByScheduler
    ip: str = ""
    node_ip: str = ""
    bound_at: datetime | None = None
    started_at: datetime | None = None
    terminating: bool = False
    owner_kind: str = ""
    killed_by: datetime | None = None  # when its grace period ends
    settled_at: datetime | None = None  # once it has ended, when its conditions last changed

    @property
    def restarts(self) -> int:
        return sum(container.restarts for container in self.containers)

    @property
    def finished_at(self) -> datetime | None:
        """None where the node never told, as when it was lost after the init containers."""
        ends = [(each, each.state.terminated or Spell()) for each in self.containers]
        have_ended = all(end.finished_at for each, end in ends if not each.is_init)
        never_began = any(end.exit_code for each, end in ends if each.is_init and end.finished_at)
        times = [end.finished_at for _, end in ends if end.finished_at]
        return max(times) if times and (have_ended or never_began) else None


class PodStatus(Shape):
    phase: str = "Pending"
    reason: str = ""
    message: str = ""
    pod_ip: str = msgspec.field(default="", name="podIP")
    host_ip: str = msgspec.field(default="", name="hostIP")
    start_time: datetime | None = None
    conditions: list[Condition] = []
    init_container_statuses: list[ContainerStatus] = []
    container_statuses: list[ContainerStatus] = []

    @property
    def bound_at(self) -> datetime | None:
        scheduled = (c for c in self.conditions if (c.type, c.status) == ("PodScheduled", "True"))
        return next((condition.last_transition_time for condition in scheduled), None)

    @property
    def settled_at(self) -> datetime | None:
        changes = filter(None, (condition.last_transition_time for condition in self.conditions))
        return max(changes, default=None) if self.phase in ("Succeeded", "Failed") else None

    @property
    def disruption(self) -> str:
        targets = (c for c in self.conditions if (c.type, c.status) == ("DisruptionTarget", "True"))
        return next((condition.reason for condition in targets), "")


class PodObject(Shape):
    metadata: Metadata
    spec: PodSpec
    status: PodStatus = msgspec.field(default_factory=PodStatus)

    def facts(self) -> PodFacts:
        containers = [
            *_containers(self.spec.init_containers, self.status.init_container_statuses, init=True),
            *_containers(self.spec.containers, self.status.container_statuses, init=False),
        ]
        terminating = bool(self.metadata.deletion_timestamp)
        status, message = self._explain(containers)
        if terminating and self.status.phase not in ("Succeeded", "Failed"):
            status = "Terminating"
        return PodFacts(
            created_at=self.metadata.creation_timestamp,
            status=status,
            containers=containers,
            requests=self.spec.requests(),
            limits=self.spec.limits(),
            node_selector=self.spec.node_selector,
            rules=None if self.spec.node_name else self.spec.rules(),
            priority=self.spec.priority_class_name,
            has_deadline=self.spec.active_deadline_seconds is not None,
            has_claims=bool(self.spec.resource_claims),
            scheduler=self.spec.scheduler_name,
            labels=self.metadata.labels,
            annotations={k: v for k, v in self.metadata.annotations.items() if k != LAST_APPLIED},
            message=message,
            disruption=self.status.disruption,
            ip=self.status.pod_ip,
            node_ip=self.status.host_ip,
            bound_at=self.status.bound_at,
            started_at=self.status.start_time,
            terminating=terminating,
            owner_kind=owner.kind if (owner := self.metadata.owner) else "",
            killed_by=self.metadata.deletion_timestamp,
            settled_at=self.status.settled_at,
        )

    def _explain(self, containers: list[Container]) -> tuple[str, str]:
        status = self.status
        if status.reason:
            return status.reason, status.message
        for container in containers:
            if spell := container.trouble:
                prefix = "Init:" if container.is_init else ""
                ending = "" if spell.exit_code is None else f"exit code {spell.exit_code}"
                message = ": ".join(filter(None, [ending, spell.message.strip()]))
                return prefix + (spell.reason or "Error"), message
        for condition in status.conditions:
            if condition.type == "PodScheduled" and condition.status == "False":
                gated = condition.reason == "SchedulingGated"
                return condition.reason if gated else status.phase, condition.message
        steps = [each for each in containers if each.is_init and not each.is_sidecar]
        done = sum(bool(step.state.terminated) for step in steps)
        if status.phase == "Pending" and status.init_container_statuses and steps:
            return (f"Init:{done}/{len(steps)}" if done < len(steps) else "PodInitializing"), ""
        return "Completed" if status.phase == "Succeeded" else status.phase, ""


def _containers(
    specs: list[ContainerSpec], statuses: list[ContainerStatus], *, init: bool
) -> list[Container]:
    by_name = {status.name: status for status in statuses}
    return [
        Container(
            name=spec.name,
            image=spec.image,
            state=status.state,
            last_state=status.last_state,
            restarts=status.restart_count,
            is_init=init,
            is_sidecar=init and spec.restart_policy == "Always",
            is_ready=status.ready,
        )
        for spec in specs
        for status in [by_name.get(spec.name) or ContainerStatus(spec.name)]
    ]
