"""A controller counts a restart, fails the job, and removes the pod that has just started over."""

from datetime import timedelta

from cluster.models import Pod
from cluster.pod_facts import Container
from jobs.models import Job
from jobs.status import Status

REACTION = timedelta(minutes=2)  # from the restart to the verdict, which may wait for the pod's end


def was_cut_off(job: Job, pod: Pod, container: Container) -> bool:
    """Whether its latest run only began as the job failed, so that the one before tells why."""
    latest = container.state.running or container.state.terminated
    before = container.last_state.terminated
    if job.status != Status.FAILED or not pod.facts.terminating or pod.facts.disruption:
        return False
    if not (latest and latest.started_at and before and before.exit_code and job.finished_at):
        return False
    return job.finished_at - latest.started_at < REACTION
