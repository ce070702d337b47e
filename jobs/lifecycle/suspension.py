"""Suspending removes a job's pods and keeps its object. Its status follows once they are told."""

from cluster.gateway import kubernetes
from core.errors import Clash
from jobs.actions import controlling
from jobs.admission import admit
from jobs.admission.models import Workload
from jobs.drafts import current_site
from jobs.kinds.base import Site
from jobs.lifecycle import objects
from jobs.logs.archive import save_logs, save_shutdown
from jobs.models import Job
from jobs.signals import about_to_suspend
from jobs.status import Status
from teams.models import User
from teams.quotas.actions import WORKLOADS


def check(job: Job, site: Site) -> None:
    """Raises a `Clash` if the job has no way to be suspended and resumed. It calls nothing."""
    body = objects.last_seen(job)
    if not _workloads(job):
        job.object_kind.suspension(body, site, suspended=True)


def suspend(job: Job, user: User) -> None:
    """Its reservation is released when the job reports that it is suspended."""
    with controlling(job, user, "job.suspend"):
        resource, body = objects.fetch(job)
        about_to_suspend.send(Job, job=job)
        if workloads := _workloads(job):
            save_shutdown(job, save_logs(job))
            _activate(job, workloads, active=False)
        else:
            change = job.object_kind.suspension(body, current_site(), suspended=True)
            save_shutdown(job, save_logs(job))
            objects.apply(job, resource, change)


def resume(job: Job, user: User) -> None:
    with controlling(job, user, "job.resume"):
        check_suspended(job)
        if workloads := _workloads(job):
            with admit.readmitted(job, objects.fetch(job)):  # its team may have left Kueue
                _activate(job, workloads, active=True)
        else:
            current = objects.fetch(job)
            change = job.object_kind.suspension(current.body, current_site(), suspended=False)
            with admit.readmitted(job, current):
                objects.apply(job, current.resource, change)


def check_suspended(job: Job) -> None:
    if job.status != Status.SUSPENDED:
        raise Clash("It is not suspended.")


def _workloads(job: Job) -> list[str]:
    """Kueue owns the suspend switch of the jobs that it queues."""
    found = Workload.objects.filter(owner_uid=job.uid, namespace=job.namespace)
    names = list(found.values_list("name", flat=True))
    if job.report.queue and not (names or job.service):
        raise Clash("It is in a Kueue queue, and Kueue has made no Workload to pause it by.")
    return names


def _activate(job: Job, workloads: list[str], *, active: bool) -> None:
    resource = objects.served(WORKLOADS[0].name)
    for name in workloads:
        kubernetes().patch(resource, job.namespace, name, {"spec": {"active": active}})
