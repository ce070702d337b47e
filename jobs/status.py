from datetime import datetime

import msgspec
from django.db import models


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


class Report(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a job's object says of itself. RUNNING here means "running, if its pods are"."""

    status: Status = Status.PENDING
    reason: str = ""
    pods_needed: int = 0  # to count as running
    requested_gpus: int = 0
    priority: str = ""
    started_at: datetime | None = None
    finished_at: datetime | None = None
