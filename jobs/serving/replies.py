"""Services as the pages and the API show them. Nothing here calls the cluster."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from uuid import UUID

import msgspec

from cluster.models import Pod, StoredObject
from cluster.resources import SERVICES, JsonObject
from core.replies import Reply
from jobs.kinds.inference import GPU_CORE
from jobs.kinds.pods import GPU_MEMORY
from jobs.kinds.serving.base import NAME, TYPE, VERSION
from jobs.kinds.serving.deployments import HTTP
from jobs.models import Job
from jobs.serving import traffic
from jobs.serving.models import Revision
from jobs.serving.versions import kind_of, serving_of
from jobs.status import Report, Status
from jobs.verdict import available_instances
from nodes.resources import gpu_units

MOST_UPDATES = 20


class Endpoint(Reply):
    name: str
    address: str  # a URL, or a host and a port
    port: int | None = None
    request: str | None = None  # a command to try it with
    node_port: int | None = None


class ServiceVersion(Reply):
    id: UUID  # of its job
    version: str
    type: str
    owner: str | None
    status: Status
    reason: str
    desired_instances: int
    available_instances: int
    updated_instances: int | None  # during a rollout
    request_gpus: int = msgspec.field(name="requestGPUs")  # whole cards
    request_gpu_memory: int = msgspec.field(name="requestGPUMemory")
    request_gpu_core: int = msgspec.field(name="requestGPUCore")
    request_cpus: float = msgspec.field(name="requestCPUs")
    model_name: str
    model_version: str
    canary_percent: int | None
    endpoints: list[Endpoint]
    created_at: datetime


class Service(Reply):
    namespace: str
    name: str
    versions: list[ServiceVersion]


class Update(Reply):
    id: int
    job: UUID
    author: str
    at: datetime
    changed: list[str]
    is_rollback: bool


class ServiceDetail(Service):
    weights: dict[str, int]
    endpoints: list[Endpoint]  # those that follow the weights
    updates: list[Update]


def services(jobs: Sequence[Job]) -> list[Service]:
    pods, fronts = defaultdict(list), _fronts(jobs)
    for pod in Pod.objects.active().filter(job_id__in=[j.pk for j in jobs if _needs_pods(j)]):
        pods[pod.job_id].append(pod)
    grouped = defaultdict(list)
    for job in jobs:
        key = job.namespace, job.service
        grouped[key].append(_version(job, pods[job.pk], fronts[key]))
    return [Service(*key, versions) for key, versions in sorted(grouped.items())]


def service_detail(jobs: Sequence[Job]) -> ServiceDetail:
    [service] = services(jobs)
    shared = filter(traffic.is_shared_front, _fronts(jobs)[service.namespace, service.name])
    revisions = Revision.objects.filter(job__in=jobs).order_by("-pk")[:MOST_UPDATES]
    columns = ("pk", "job_id", "author", "at", "changed", "is_rollback")
    return ServiceDetail(
        **msgspec.structs.asdict(service),
        weights=traffic.last_seen(service.namespace, service.name),
        endpoints=[each for front in shared for each in _endpoints(jobs[0], front)],
        updates=[Update(*row) for row in revisions.values_list(*columns)],
    )


def _needs_pods(job: Job) -> bool:
    return serving_of(job).available is None


def _fronts(jobs: Sequence[Job]) -> defaultdict[tuple[str, str], list[JsonObject]]:
    found = StoredObject.objects.filter(
        source=SERVICES.name,
        namespace__in={job.namespace for job in jobs},
        **{f"body__metadata__labels__{NAME}__in": {job.service for job in jobs}},
    )
    fronts = defaultdict(list)
    for each in found.order_by("name"):
        fronts[each.namespace, each.body["metadata"]["labels"][NAME]].append(each.body)
    return fronts


def _version(job: Job, pods: list[Pod], fronts: list[JsonObject]) -> ServiceVersion:
    serving = serving_of(job)
    asked = Report() if job.status == Status.SUSPENDED else job.report
    return ServiceVersion(
        id=job.pk,
        version=serving.version,
        type=job.type,
        owner=job.owner.username if job.owner else None,
        status=Status(job.status),
        reason=job.reason,
        desired_instances=serving.desired,
        available_instances=available_instances(serving, pods),
        updated_instances=serving.updated if serving.is_rolling_out else None,
        request_gpus=sum(
            g.count * gpu_units(g.requests) for g in asked.groups if GPU_MEMORY not in g.requests
        ),
        request_gpu_memory=int(asked.total(GPU_MEMORY)),
        request_gpu_core=int(asked.total(GPU_CORE)),
        request_cpus=asked.total("cpu"),
        model_name=job.model_name,
        model_version=job.model_version,
        canary_percent=serving.canary_percent,
        endpoints=list(_own_endpoints(job, fronts)),
        created_at=job.created_at,
    )


def _own_endpoints(job: Job, fronts: list[JsonObject]) -> Iterator[Endpoint]:
    serving = serving_of(job)
    if serving.url:
        yield Endpoint(HTTP, serving.url, request=_request(job, serving.url))
    for front in fronts if kind_of(job).takes_weights else []:
        labels = front["metadata"]["labels"]
        is_its_own = (labels.get(VERSION, ""), labels.get(TYPE)) == (serving.version, job.type)
        if is_its_own and not traffic.is_shared_front(front):
            yield from _endpoints(job, front)


def _endpoints(job: Job, front: JsonObject) -> Iterator[Endpoint]:
    host = f"{front['metadata']['name']}.{job.namespace}.svc"
    for port in front["spec"].get("ports", []):
        name, address = port.get("name", ""), f"{host}:{port['port']}"
        request = _request(job, f"http://{address}") if name == HTTP else None
        yield Endpoint(name, address, port["port"], request, port.get("nodePort"))


def _request(job: Job, url: str) -> str:
    path = kind_of(job).request_path.format(name=job.name, model=job.model_name or "MODEL")
    return shlex.join(["curl", url.rstrip("/") + path])
