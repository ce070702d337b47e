"""The rules that turn an object's report and its pods into one status and one line of reason."""

from collections import Counter
from typing import NamedTuple

from cluster.models import Pod
from jobs.admission.models import Workload
from jobs.models import Job
from jobs.status import Serving, Status

UNTROUBLED = {"Running", "Completed", "Terminating", "Pending", "PodInitializing"}


class Verdict(NamedTuple):
    status: Status
    reason: str = ""


def judge(
    job: Job, pods: list[Pod], warning: str = "", workload: Workload | None = None
) -> Verdict:
    """`job.status` is the previous status. `warning` is the latest event against its object."""
    report = job.report
    ended_by_itself = report.status.is_final and job.status != Status.STOPPED
    if (job.stopped_at or job.removed_at) and not ended_by_itself:
        by_whom = f"Stopped by {job.stopped_by}." if job.stopped_by else ""
        return Verdict(Status.STOPPED, by_whom or "Deleted from the cluster before it finished.")
    if report.status == Status.FAILED:
        return Verdict(Status.FAILED, _first_failure(pods) or report.reason)
    if report.serving:
        return _of_service(job, report.serving, [pod for pod in pods if pod.is_active], warning)
    if report.status == Status.SUSPENDED and (report.queue or workload):
        return _by_kueue(report.queue, workload)

    present = [pod for pod in pods if pod.deleted_at is None]
    active = [pod for pod in present if pod.is_active]
    if report.status == Status.RUNNING and _are_running(job, present):
        return Verdict(Status.RUNNING, _trouble(active))
    if report.status in (Status.RUNNING, Status.PENDING):
        return Verdict(Status.PENDING, report.reason or _wait(job, active, warning))
    return Verdict(report.status, report.reason)


def available_instances(serving: Serving, pods: list[Pod]) -> int:
    if serving.available is not None:
        return serving.available
    return sum(pod.is_active and pod.facts.status == "Running" for pod in pods)


def _of_service(job: Job, serving: Serving, active: list[Pod], warning: str) -> Verdict:
    report = job.report
    if report.status not in (Status.RUNNING, Status.PENDING):
        return Verdict(report.status, report.reason)
    staying = [pod for pod in active if not pod.facts.terminating]
    trouble = _trouble(staying) or report.reason
    available = available_instances(serving, staying)
    if report.status == Status.RUNNING and serving.may_idle and not staying:
        return Verdict(Status.RUNNING, "Idle. The next request starts an instance.")
    if not available:
        return Verdict(Status.PENDING, trouble or _wait(job, staying, warning))
    if serving.is_rolling_out and trouble:
        return Verdict(Status.RESTARTING, f"Its rollout is held up. {trouble}")
    if report.status == Status.PENDING:
        return Verdict(Status.PENDING, trouble or "Its operator does not call it ready yet.")
    if serving.is_rolling_out:
        return Verdict(Status.RUNNING, "Rolling out a change.")
    if available < serving.desired:
        some = f"{available} of {serving.desired} instances are available. {trouble}"
        return Verdict(Status.RESTARTING if trouble else Status.RUNNING, some)
    return Verdict(Status.RUNNING)


def _by_kueue(queue: str, workload: Workload | None) -> Verdict:
    """Kueue queues a job by suspending it. People pause one by deactivating its Workload."""
    status = Status.SUSPENDED if workload and not workload.is_active else Status.QUEUING
    unspoken = f"Waiting for Kueue's verdict{queue and f' in the queue {queue}'}."
    return Verdict(status, workload.verdict or unspoken if workload else unspoken)


def _are_running(job: Job, pods: list[Pod]) -> bool:
    phases = Counter(pod.phase for pod in pods)
    if phases["Pending"] or len(pods) < job.report.pods_needed:
        return False
    # Pods end a moment before their job says so, which is no reason to go back to PENDING.
    has_run = phases["Running"] or phases["Succeeded"]
    return bool(has_run or (pods and job.status == Status.RUNNING))


def _wait(job: Job, pods: list[Pod], warning: str) -> str:
    if trouble := _trouble(pods):
        return trouble
    if len(pods) < job.report.pods_needed or not pods:
        return warning or "Waiting for its pods to be created."
    return "Its pods are starting."


def _trouble(pods: list[Pod]) -> str:
    return next((_describe(pod) for pod in pods if _is_troubled(pod)), "")


def _is_troubled(pod: Pod) -> bool:
    facts = pod.facts
    starting = facts.status.endswith("ContainerCreating") or facts.status[-1:].isdecimal()
    return bool(facts.message) or not (starting or facts.status in UNTROUBLED)


def _first_failure(pods: list[Pod]) -> str:
    """The others usually failed because of this one, or were killed when the job gave up."""
    failed = [pod for pod in pods if pod.phase == "Failed" and not pod.facts.terminating]
    first = min(failed, key=lambda pod: pod.facts.finished_at or pod.facts.created_at, default=None)
    return _describe(first) if first else ""


def _describe(pod: Pod) -> str:
    facts = pod.facts
    if not pod.node_name and facts.message:
        # What follows the scheduler's first sentence is about preemption, and only confuses.
        return f"No node can take it yet: {facts.message.partition('. ')[0].rstrip('.')}."
    said = facts.message if facts.status == "Error" else f"{facts.status}, {facts.message}"
    return f"{pod.name}: {said.rstrip(', ')}"
