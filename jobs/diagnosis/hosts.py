"""Nodes on which unrelated jobs keep failing. It counts jobs, and names none."""

from collections import defaultdict
from datetime import timedelta

from django.utils import timezone

from cluster.models import Pod
from jobs.diagnosis.rules import NODE_CAUSES
from jobs.models import Job

WINDOW = timedelta(days=1)
FEWEST_JOBS = 3
FEWEST_PEOPLE = 2


def failing_nodes(only: str = "") -> dict[str, str]:
    """A sentence for each, by name."""
    recent = Job.objects.filter(failed_on__gt="", finished_at__gt=timezone.now() - WINDOW)
    rows = (recent.filter(failed_on=only) if only else recent).values_list(
        "failed_on", "diagnosis", "owner_id", "namespace", "finished_at"
    )
    failures = defaultdict(list)
    for node, diagnosis, owner_id, namespace, at in rows:
        if diagnosis.cause in NODE_CAUSES:
            failures[node].append((at, owner_id or namespace))
    flagged = {}
    for node, own in sorted(failures.items()):
        people = len({who for _, who in own})
        if len(own) < FEWEST_JOBS or people < FEWEST_PEOPLE:
            continue
        there = Pod.objects.filter(node_name=node, phase="Succeeded").values("job_id")
        since = min(at for at, _ in own if at)
        if Job.objects.filter(pk__in=there, finished_at__gt=since).count() < len(own):
            flagged[node] = (
                f"{len(own)} jobs of {people} different owners failed first on {node} in the last "
                "day, for causes that may lie with the node."
            )
    return flagged


def warning_for(job: Job) -> str:
    is_in_doubt = job.failed_on and job.diagnosis.cause in NODE_CAUSES
    return failing_nodes(job.failed_on).get(job.failed_on, "") if is_in_doubt else ""
