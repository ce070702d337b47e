"""Which pod serves a job's TensorBoard, whether we made it or Arena did."""

from typing import NamedTuple

import msgspec

from cluster.models import Pod
from jobs.kinds.tensorboard import NAME
from jobs.launch import JOB_ID_LABEL
from jobs.models import Job


class Board(NamedTuple):
    pod: Pod

    @property
    def is_sidecar(self) -> bool:
        return self.pod.job_id is not None

    @property
    def is_running(self) -> bool:
        containers = self.pod.facts.containers
        return self.pod.is_active and any(c.name == NAME and c.state.running for c in containers)


def board_of(job: Job) -> Board | None:
    pods = [*_own_pods(job), *job.ranked_pods()]
    boards = [Board(pod) for pod in pods if any(c.name == NAME for c in pod.facts.containers)]
    return next((board for board in boards if board.pod.is_active), boards[0] if boards else None)


def _own_pods(job: Job) -> list[Pod]:
    if job.removed_at or job.stopped_at:  # its name may be another job's by now
        return []
    in_namespace = Pod.objects.active().filter(namespace=job.namespace, job_id=None)
    pods = list(in_namespace.filter(name__startswith=f"{job.name}-{NAME}"[:58]))
    if not pods:
        return []
    wanted = {**_marks(job), "role": NAME}
    own = [pod for pod in pods if wanted.items() <= pod.facts.labels.items()]
    return sorted(own, key=lambda pod: (pod.facts.terminating, pod.phase != "Running"))


def _marks(job: Job) -> dict[str, str]:
    if job.definition.spec is not None:
        return {JOB_ID_LABEL: str(job.pk)}
    labels = msgspec.json.decode(job.definition.latest)["metadata"].get("labels", {})
    return {"release": job.name, "app": labels.get("app", "")}
