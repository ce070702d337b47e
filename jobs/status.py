from datetime import datetime

import msgspec
from django.db import models

from cluster.requests import Requests
from nodes.resources import gpu_units


class Status(models.TextChoices):
    QUEUING = "QUEUING"
    PENDING = "PENDING"
    RUNNING = "RUNNING"
    SUCCEEDED = "SUCCEEDED"
    FAILED = "FAILED"
    SUSPENDED = "SUSPENDED"
    RESTARTING = "RESTARTING"
    SCALING = "SCALING"
    STOPPED = "STOPPED"

    @property
    def is_final(self) -> bool:
        return self in FINAL

    @property
    def colour(self) -> str:
        return _LOOKS[self][0]

    @property
    def icon(self) -> str:
        return _LOOKS[self][1]


FINAL = frozenset({Status.SUCCEEDED, Status.FAILED, Status.STOPPED})

_LOOKS = {
    Status.QUEUING: ("warning", "hourglass"),
    Status.PENDING: ("warning", "clock"),
    Status.RUNNING: ("primary", "player-play"),
    Status.SUCCEEDED: ("success", "circle-check"),
    Status.FAILED: ("danger", "circle-x"),
    Status.SUSPENDED: ("secondary", "player-pause"),
    Status.RESTARTING: ("warning", "refresh"),
    Status.SCALING: ("primary", "arrows-maximize"),
    Status.STOPPED: ("secondary", "player-stop"),
}


class PodGroup(msgspec.Struct, frozen=True, omit_defaults=True):
    """Equal pods that a job wants at the same time."""

    role: str
    count: int
    requests: Requests = {}  # of each pod
    node_selector: dict[str, str] = {}


class Serving(msgspec.Struct, frozen=True, omit_defaults=True):
    """What the object of one version of a service says of itself."""

    name: str
    version: str
    desired: int = 0
    available: int | None = None  # None where only its pods tell
    updated: int | None = None
    is_rolling_out: bool = False
    may_idle: bool = False  # with no instance, until a request comes
    canary_percent: int | None = None
    url: str = ""


class Report(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a job's object says of itself. RUNNING here means "running, if its pods are"."""

    status: Status = Status.PENDING
    reason: str = ""
    groups: list[PodGroup] = []
    fewest_pods: int | None = None  # if it can run with fewer than it wants
    operator_pods: int = 0  # that its operator adds
    priority: str = ""
    queue: str = ""  # Kueue's
    started_at: datetime | None = None
    finished_at: datetime | None = None
    serving: Serving | None = None

    @property
    def pods(self) -> int:
        return sum(group.count for group in self.groups)

    @property
    def pods_needed(self) -> int:
        own = self.pods if self.fewest_pods is None else min(self.pods, self.fewest_pods)
        return own + self.operator_pods

    def total(self, resource: str) -> float:
        return sum(group.count * group.requests.get(resource, 0) for group in self.groups)

    @property
    def requested_gpus(self) -> int:
        return sum(group.count * gpu_units(group.requests) for group in self.groups)
