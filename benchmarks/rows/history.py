"""Every route again, with ten times the jobs: nine tenths of them long gone from the cluster."""

from collections import defaultdict
from collections.abc import Iterator
from copy import copy
from datetime import timedelta
from itertools import cycle, islice
from statistics import median
from typing import Any, TypeVar
from uuid import uuid4

from django.db import transaction

from benchmarks.bench import Bench
from benchmarks.furnishing import audit_entries, idle_days, settle_database
from benchmarks.report import Row
from benchmarks.survey import Survey
from cluster.models import Pod
from core.db import upsert
from jobs.models import Definition, Job, Transition
from jobs.status import FINAL

TITLE = "Ten times the history"

T = TypeVar("T")


def measure(bench: Bench) -> Iterator[Row]:
    before = bench.medians or {
        work.name: median(work.times) for work in Survey(bench, with_job_list=False).works
    }
    add_history(days=9, jobs_a_day=len(bench.fleet.jobs))
    survey = Survey(bench, with_job_list=False)
    rows = [
        Row.within(f"{TITLE}: {work.name}", work.times, "the same before", before[work.name], 1.5)
        for work in survey.works
        if work.name in before
    ]
    yield from survey.report(f"{TITLE}: every route", rows)


def add_history(days: int, jobs_a_day: int) -> None:
    """Copies of finished jobs, with their pods, manifests, transitions and audit entries."""
    finished = Job.objects.filter(status__in=FINAL, removed_at=None, deleted_at=None)
    originals = cycle(finished.select_related("owner", "definition"))
    pods = defaultdict(list)
    for pod in Pod.objects.filter(job_id__in=finished.values("pk")):
        pods[pod.job_id].append(pod)
    for day in range(days):
        pairs = [(_earlier(job, timedelta(day + 2)), job) for job in islice(originals, jobs_a_day)]
        jobs = [job for job, _ in pairs]
        gone = [
            _changed(
                pod, uid=str(uuid4()), owner_uid=job.uid, job_id=job.pk, deleted_at=job.removed_at
            )
            for job, original in pairs
            for pod in pods[original.pk]
        ]
        with transaction.atomic():
            upsert(Job, jobs)
            upsert(Definition, [_changed(old.definition, job_id=job.pk) for job, old in pairs])
        upsert(Pod, gone)
        Transition.objects.bulk_create(
            Transition(job_id=job.pk, status=job.status, at=job.finished_at) for job in jobs
        )
        audit_entries(jobs)
        idle_days(jobs)
    settle_database()


def _earlier(job: Job, age: timedelta) -> Job:
    start, end = job.created_at - age, job.created_at - age + timedelta(hours=1)
    times = {"created_at": start, "started_at": start, "finished_at": end, "removed_at": end}
    return _changed(job, id=uuid4(), uid=str(uuid4()), examine_at=None, **times)


def _changed(row: T, **values: Any) -> T:
    changed = copy(row)
    vars(changed).update(values)
    return changed
