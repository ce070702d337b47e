"""Changes a running job's size: within its bounds, the team's guard rails and its quota."""

from typing import Any, NamedTuple

from cluster.resources import JsonObject
from core.errors import Clash, NotAllowed
from jobs import policy
from jobs.actions import controlling
from jobs.admission import admit
from jobs.drafts import current_site
from jobs.kinds.base import Manifest, Site, merged
from jobs.kinds.scaling import OrderScaler, Resize, Scaler, Size
from jobs.lifecycle import objects, orders
from jobs.logs.archive import save_logs, save_shutdown
from jobs.manifests import hides_secrets
from jobs.models import Job
from jobs.presets.accelerators import unequipped
from jobs.status import Status
from teams.models import User


class Leeway(NamedTuple):
    """How a job can be scaled now."""

    size: Size
    notes: dict[str, str]
    body: JsonObject  # with the orders so far written into it


def scaler_of(job: Job) -> Scaler[Any]:
    if scaler := job.object_kind.scaler:
        return scaler
    raise Clash(job.object_kind.why_fixed)


def leeway_of(job: Job, site: Site) -> Leeway:
    """Raises a `Clash` if there is none. It calls nothing."""
    scaler_of(job)
    return _leeway(job, objects.last_seen(job), orders.mirrored(job), site)


def scale(job: Job, user: User, request: Resize) -> None:
    with controlling(job, user, "job.scale") as details:
        scaler, site = scaler_of(job), current_site()
        resource, body = objects.fetch(job)
        _leeway(job, body, [], site)  # or its orders might be looked for where none are served
        earlier = orders.fetched(job)
        size, _, body = _leeway(job, body, earlier, site)
        _check(job, user, request, size, earlier)
        pods = job.in_rank_order(job.pods.active())
        roles = {pod.name: job.object_kind.member(pod.facts.labels).role for pod in pods}
        change, after = scaler.scale(body, request, roles)
        judged = unequipped([Manifest(resource, merged(after, {"status": None}))])
        if request.workers >= size.workers or request.chosen().keys() > {"workers"}:
            policy.enforce(judged, user, job.namespace)  # giving pods up needs no grant
        workers = [name for name, role in roles.items() if role == "worker"]
        leaving = workers[::-1][: max(size.workers - request.workers, 0)]
        save_shutdown(job, [run for run in save_logs(job) if run.pod_name in leaving])
        with admit.readmitted(job, Manifest(resource, after)):
            objects.apply(job, resource, change)
        details.append(f"workers: {size.workers} to {request.workers}")


def _leeway(job: Job, body: JsonObject, earlier: list[JsonObject], site: Site) -> Leeway:
    scaler = scaler_of(job)
    try:
        if isinstance(scaler, OrderScaler):
            body = scaler.resized(body, earlier)
        size = scaler.size(body, site)
    except (AttributeError, LookupError, TypeError) as error:
        raise Clash("Its object is malformed.") from error
    if job.report.queue:
        raise Clash("Kueue admits a job at one size only.")
    if job.status in (Status.SUSPENDED, Status.QUEUING):
        raise Clash(f"It is {Status(job.status).label.lower()}.")
    return Leeway(size, scaler.notes(body), body)


def _check(job: Job, user: User, request: Resize, size: Size, earlier: list[JsonObject]) -> None:
    scaler = scaler_of(job)
    by_difference = isinstance(scaler, OrderScaler) and scaler.takes_differences
    if isinstance(scaler, OrderScaler) and by_difference:
        for step in map(scaler.read, earlier):
            if step.is_pending:
                raise Clash(f"The {step.kind} “{step.name}” has not finished yet.")
    if not size.fewest <= request.workers <= size.most:
        request.refuse("workers", f"This job takes from {size.fewest} to {size.most} workers.")
    if request.workers == size.workers and (by_difference or len(request.chosen()) == 1):
        request.refuse("workers", f"It has {size.workers} already.")
    if request.runs_code and hides_secrets(job, user):
        why = "A script could read this job's secret values, so only its owner may run one."
        raise NotAllowed(why, field="script")
