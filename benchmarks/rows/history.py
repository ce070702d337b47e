"""The same pages with ten times the jobs, nine tenths of them long gone from the cluster."""

from collections.abc import Iterator
from copy import copy
from datetime import timedelta
from itertools import cycle, islice
from random import Random
from statistics import median
from uuid import uuid4

from benchmarks.bench import Bench, Row
from benchmarks.rows.jobs import list_pages, some_job_ids
from jobs.models import Job
from jobs.status import FINAL


def measure(bench: Bench) -> Iterator[Row]:
    pages = {
        "job list page": list_pages(Random(bench.fleet.seed)),
        "overview": ["/"] * 40,
        "job page": [f"/jobs/{job_id}/" for job_id in some_job_ids(bench.chance)],
    }
    before = {name: median(bench.admin.time(paths)) for name, paths in pages.items()}
    finished = cycle(Job.objects.filter(status__in=FINAL))
    older = enumerate(islice(finished, 9 * len(bench.fleet.jobs)))
    Job.objects.bulk_create(_earlier(job, timedelta(days=2, minutes=5 * n)) for n, job in older)
    for name, paths in pages.items():
        times = bench.admin.time(paths)
        yield Row.within(
            f"Ten times the history: {name}", times, "the same before", before[name], 1.5
        )


def _earlier(original: Job, age: timedelta) -> Job:
    job = copy(original)
    job.id, job.uid = uuid4(), None
    job.created_at = job.started_at = original.created_at - age
    job.finished_at = job.removed_at = job.created_at + timedelta(hours=1)
    return job
