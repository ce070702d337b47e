"""A job's pods and containers, as sources of logs."""

from collections import Counter
from typing import NamedTuple
from uuid import UUID

from channels.db import database_sync_to_async

from cluster.logs import kept_runs
from cluster.models import Pod
from cluster.pod_facts import Container
from core.live import hub, next_change
from jobs.logs.cut_off import was_cut_off
from jobs.logs.sharing import Shared
from jobs.models import Job

REFRESH_SECONDS = 15
DEFAULT_CONTAINER = "kubectl.kubernetes.io/default-container"


class Member(NamedTuple):
    pod: Pod
    rank: str
    label: str  # its rank, or its name where pods have no ranks
    age: int  # how many pods have had that label since
    cut_off: list[str]  # containers whose latest run began as the job failed

    @property
    def title(self) -> str:
        names = " · ".join(dict.fromkeys([self.label, self.pod.name]))
        return f"{names} (earlier)" if self.age else names

    def container(self, name: str) -> Container | None:
        """With no name, the one that kubectl would choose."""
        by_name = {each.name: each for each in self.pod.facts.containers}
        if name:
            return by_name.get(name)
        first = next(each for each in by_name.values() if not each.is_init)
        return by_name.get(self.pod.facts.annotations.get(DEFAULT_CONTAINER, ""), first)

    def why_no_log(self, container: Container) -> str:
        pod = self.pod
        verb = "has not started" if pod.is_active else "never started"
        cause = ": ".join(filter(None, [pod.status, pod.facts.message])).rstrip(".")
        inits = (each for each in pod.facts.containers if each.is_init and not each.is_sidecar)
        begun = [each.name for each in inits if kept_runs(each)]
        is_held = begun and pod.facts.status.startswith("Init:")
        hint = f" See the log of init container “{begun[-1]}”." if is_held else ""
        return f"Container “{container.name}” {verb}. {cause}.{hint}"


def members_of(job: Job) -> list[Member]:
    seen: Counter[str] = Counter()
    members = []
    for pod in job.ranked_pods():
        rank = str(job.object_kind.member(pod.facts.labels))
        label = rank if pod.facts.labels.keys() & job.object_kind.index_labels else pod.name
        cut_off = [each.name for each in pod.facts.containers if was_cut_off(job, pod, each)]
        members.append(Member(pod, rank, label, seen[label], cut_off))
        seen[label] += 1
    return members


class Roster(Shared):
    """Keeps a job and its members current."""

    def __init__(self, job_id: UUID) -> None:
        super().__init__()
        self._job_id = job_id
        self.job: Job | None = None
        self.members: list[Member] = []

    async def work(self) -> None:
        with hub.listen([Job.topic_of(self._job_id)]) as changed:
            while True:
                self.job, self.members = await self._read()
                self.announce()
                await next_change(changed, patience=REFRESH_SECONDS)

    @database_sync_to_async
    def _read(self) -> tuple[Job, list[Member]]:
        job = Job.objects.get(pk=self._job_id)
        return job, members_of(job)
