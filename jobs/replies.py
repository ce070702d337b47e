"""Jobs as the API returns them, under Arena's names where it has one."""

from datetime import datetime
from typing import Any
from uuid import UUID

import msgspec
from django.utils import timezone

from cluster.events import events_of_job
from cluster.models import Pod
from cluster.resources import JsonObject
from core.replies import Reply
from jobs.diagnosis import hosts
from jobs.diagnosis.answer import Fix
from jobs.drafts import Draft
from jobs.fit.forecast import Fit
from jobs.kinds.base import MODEL_SOURCE
from jobs.kinds.inference import GPU_CORE
from jobs.kinds.pods import GPU_MEMORY
from jobs.manifests import manifests_of, spec_of
from jobs.models import Job
from jobs.status import Status
from nodes.metrics import store
from nodes.metrics.readings import Use
from nodes.replies import GpuMetric, gpu_metrics, moment
from nodes.units import gpus_by_pod
from teams.models import User


class JobRow(Reply):
    id: UUID
    uuid: str | None  # Kubernetes' UID
    type: str
    namespace: str
    name: str
    owner: str | None
    status: Status
    reason: str
    request_gpus: int = msgspec.field(name="requestGPUs")
    allocated_gpus: int = msgspec.field(name="allocatedGPUs")
    chief_name: str
    creation_timestamp: int
    started_at: datetime | None
    finished_at: datetime | None
    duration: str


ROW_COLUMNS = (
    *("id", "uid", "type", "namespace", "name", "owner__username", "status", "reason"),
    *("requested_gpus", "allocated_gpus", "chief_name", "created_at", "started_at", "finished_at"),
    *("paused_at", "paused_seconds"),
)


def job_row(columns: tuple[Any, ...], now: datetime) -> JobRow:
    *same, created, started, finished, paused, pauses = columns
    seconds = _seconds(started, paused or finished or now, pauses) if started else "0s"
    return JobRow(*same, int(created.timestamp()), started, finished, seconds)  # type: ignore[call-arg]


def _seconds(start: datetime, end: datetime, less: int = 0) -> str:
    return f"{max(int((end - start).total_seconds()) - less, 0)}s"


class Instance(Reply):
    name: str
    role: str
    index: int
    chief: bool
    status: str
    message: str
    restart_count: int
    containers: list[str]
    ready_containers: int
    total_containers: int  # as kubectl counts them: sidecars, but no other init containers
    ip: str
    node: str
    node_ip: str = msgspec.field(name="nodeIP")
    request_gpus: int = msgspec.field(name="requestGPUs")
    request_gpu_memory: int = msgspec.field(name="requestGPUMemory")  # GiB of a shared card
    request_gpu_core: int = msgspec.field(name="requestGPUCore")
    gpu_metrics: dict[str, GpuMetric]  # by card
    creation_timestamp: int
    age: str


class JobEvent(Reply):
    type: str
    reason: str
    message: str
    object: str
    count: int
    last_timestamp: datetime


class JobDiagnosis(Reply):
    cause: str
    summary: str
    advice: str
    evidence: list[str]
    evidence_source: str
    pod: str
    node: str
    node_warning: str
    certain: bool
    provisional: bool  # a closer look is on its way
    fixes: list[Fix]  # each one's `changes` are a body for `rerun/`


class JobDetail(JobRow):
    priority: str
    request_cpus: float = msgspec.field(name="requestCPUs")
    request_gpu_memory: int = msgspec.field(name="requestGPUMemory")
    request_gpu_core: int = msgspec.field(name="requestGPUCore")
    model_name: str
    model_version: str
    model_source: str
    deleted_at: datetime | None
    instances: list[Instance]
    measured_at: datetime | None  # when the `gpuMetrics` were read
    events: list[JobEvent]
    spec: JsonObject | None
    warnings: dict[str, str]
    manifests: list[JsonObject]
    diagnosis: JobDiagnosis


class Preview(Reply):
    manifests: list[JsonObject]
    fit: Fit
    warnings: dict[str, str] | msgspec.UnsetType = msgspec.UNSET

    @classmethod
    def of(cls, draft: Draft, fit: Fit) -> "Preview":
        warnings = draft.warnings | ({"type": draft.missing} if draft.missing else {})
        return cls([body for _, body in draft.manifests], fit, warnings=warnings or msgspec.UNSET)


def job_detail(job: Job, viewer: User) -> JobDetail:
    now = timezone.now()
    *columns, job.diagnosis = Job.objects.values_list(*ROW_COLUMNS, "diagnosis").get(pk=job.pk)
    row = job_row(tuple(columns), now)
    pods = job.ranked_pods()
    uses = store.of_pods([pod.uid for pod in pods if pod.holds_requests])
    gpus = gpus_by_pod(pods)
    manifests = manifests_of(job, viewer)
    annotations = manifests[0]["metadata"].get("annotations", {}) if manifests else {}
    return JobDetail(
        **msgspec.structs.asdict(row),
        priority=job.report.priority,
        request_cpus=job.report.total("cpu"),
        request_gpu_memory=int(job.report.total(GPU_MEMORY)),
        request_gpu_core=int(job.report.total(GPU_CORE)),
        model_name=job.model_name,
        model_version=job.model_version,
        model_source=annotations.get(MODEL_SOURCE, ""),
        deleted_at=job.deleted_at,
        instances=[_instance(job, pod, gpus[pod.uid], uses.get(pod.uid, {}), now) for pod in pods],
        measured_at=moment(store.taken_at()) if uses else None,
        events=[
            JobEvent(
                type="Warning" if event.is_warning else "Normal",
                reason=event.reason,
                message=event.message,
                object=f"{event.subject_kind}/{event.subject_name}",
                count=event.count,
                last_timestamp=event.last_seen_at,
            )
            for event in events_of_job(job.pk)
        ],
        spec=spec_of(job, viewer),
        warnings=job.definition.warnings,
        manifests=manifests,
        diagnosis=_diagnosis(job, row.reason),
    )


def _diagnosis(job: Job, summary: str) -> JobDiagnosis:
    found = job.diagnosis
    return JobDiagnosis(
        cause=found.cause,
        summary=summary,
        advice=found.advice,
        evidence=found.evidence,
        evidence_source=found.source,
        pod=found.pod,
        node=found.node,
        node_warning=hosts.warning_for(job),
        certain=found.is_certain,
        provisional=found.is_provisional,
        fixes=found.fixes,
    )


def _instance(job: Job, pod: Pod, gpus: int, uses: dict[int, Use], now: datetime) -> Instance:
    facts = pod.facts
    member = job.object_kind.member(facts.labels)
    lasting = [each for each in facts.containers if each.is_sidecar or not each.is_init]
    return Instance(
        name=pod.name,
        role=member.role,
        index=member.number,
        chief=pod.name == job.chief_name,
        status=pod.status,
        message=facts.message,
        restart_count=facts.restarts,
        containers=[container.name for container in facts.containers],
        ready_containers=sum(each.is_ready for each in lasting),
        total_containers=len(lasting),
        ip=facts.ip,
        node=pod.node_name,
        node_ip=facts.node_ip,
        request_gpus=gpus,
        request_gpu_memory=int(facts.requests.get(GPU_MEMORY, 0)),
        request_gpu_core=int(facts.requests.get(GPU_CORE, 0)),
        gpu_metrics=gpu_metrics(uses),
        creation_timestamp=int(facts.created_at.timestamp()),
        age=_seconds(facts.created_at, now),
    )
