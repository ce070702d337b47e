from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.conf import settings
from django.dispatch import receiver

from cluster.models import Pod
from cluster.signals import pods_changed
from core import live
from core.panels import Panel
from jobs.kinds.tensorboard import NAME
from jobs.models import Job
from jobs.tensorboard import passes
from jobs.tensorboard.finding import board_of


@dataclass(frozen=True)
class TensorBoardPanel(Panel):
    template = "jobs/panels/tensorboard.html"

    job_id: UUID
    namespace: str

    def topics(self) -> set[str]:
        return {Job.topic_of(self.job_id), _topic(self.namespace)}

    def context(self) -> dict[str, Any]:
        is_off = settings.PUBLIC_URL and not settings.TENSORBOARD_DOMAIN
        board = board_of(Job.with_id(self.job_id))
        return {"board": board, "why_off": passes.OFF if is_off else ""}


def _topic(namespace: str) -> str:
    return f"{NAME}/{namespace}"


@receiver(pods_changed)
def _follow_own_pods(pods: list[Pod], **_: Any) -> None:
    live.publish(_topic(pod.namespace) for pod in pods if pod.facts.labels.get("role") == NAME)
