"""The rules that turn an object's report and its pods into a status. `diagnosis` says why."""

from collections import Counter
from typing import NamedTuple

from cluster.models import Pod
from jobs.admission.models import Workload
from jobs.models import Job
from jobs.status import Serving, Status

UNTROUBLED = {"Running", "Completed", "Terminating", "Pending", "PodInitializing"}


class Verdict(NamedTuple):
    status: Status
    remark: str = ""  # comes before whatever is wrong with its pods


def judge(job: Job, pods: list[Pod], workload: Workload | None = None) -> Verdict:
    """`job.status` is the previous status."""
    report = job.report
    ended_by_itself = report.status.is_final and job.status != Status.STOPPED
    if (job.stopped_at or job.removed_at) and not ended_by_itself:
        return Verdict(Status.STOPPED)
    if report.serving and report.status in (Status.RUNNING, Status.PENDING):
        staying = [pod for pod in pods if pod.is_active and not pod.facts.terminating]
        return _of_service(job, report.serving, staying)
    if report.serving and report.status == Status.SUSPENDED:
        return Verdict(Status.SUSPENDED)
    if report.status == Status.SUSPENDED and (report.queue or workload):
        # Kueue queues a job by suspending it. People pause one by deactivating its Workload.
        return Verdict(Status.SUSPENDED if workload and not workload.is_active else Status.QUEUING)
    present = [pod for pod in pods if pod.deleted_at is None]
    if report.status == Status.RUNNING and not _are_running(job, present):
        return Verdict(Status.PENDING)
    return Verdict(report.status)


def available_instances(serving: Serving, pods: list[Pod]) -> int:
    if serving.available is not None:
        return serving.available
    return sum(pod.is_active and pod.facts.status == "Running" for pod in pods)


def _of_service(job: Job, serving: Serving, staying: list[Pod]) -> Verdict:
    report = job.report
    has_trouble = bool(report.reason) or any(map(_is_troubled, staying))
    available = available_instances(serving, staying)
    if report.status == Status.RUNNING and serving.may_idle and not staying:
        return Verdict(Status.RUNNING, "Idle. The next request starts an instance.")
    if not available:
        return Verdict(Status.PENDING)
    if serving.is_rolling_out and has_trouble:
        return Verdict(Status.RESTARTING, "Its rollout is held up.")
    if report.status == Status.PENDING:
        return Verdict(Status.PENDING, "Its operator does not call it ready yet.")
    if serving.is_rolling_out:
        return Verdict(Status.RUNNING, "Rolling out a change.")
    if available < serving.desired:
        some = f"{available} of {serving.desired} instances are available."
        return Verdict(Status.RESTARTING if has_trouble else Status.RUNNING, some)
    return Verdict(Status.RUNNING)


def _is_troubled(pod: Pod) -> bool:
    facts = pod.facts
    starting = facts.status.endswith("ContainerCreating") or facts.status[-1:].isdecimal()
    return bool(facts.message) or not (starting or facts.status in UNTROUBLED)


def _are_running(job: Job, pods: list[Pod]) -> bool:
    # One that was deleted before it started lingers beside its successor while its node is lost.
    pods = [pod for pod in pods if not (pod.phase == "Pending" and pod.facts.terminating)]
    phases = Counter(pod.phase for pod in pods)
    if phases["Pending"] or len(pods) < job.report.pods_needed:
        return False
    # Pods end a moment before their job says so, which is no reason to go back to PENDING.
    has_run = phases["Running"] or phases["Succeeded"]
    return bool(has_run or (pods and job.status == Status.RUNNING))
