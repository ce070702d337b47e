import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import Bench, Row
from cluster.models import Pod
from jobs.models import Job

MOST_MEGABYTES = 300


def measure(bench: Bench) -> Iterator[Row]:
    jobs = bench.fleet.jobs
    assert Counter(Job.objects.values_list("status", flat=True)) == Counter(j.status for j in jobs)
    assert Pod.objects.exclude(job_id=None).count() == sum(len(job.nodes) for job in jobs)

    watcher = bench.process("watch")
    seconds = bench.ready_at - watcher.create_time()
    work = "Empty database to complete mirror, from the watcher's start"
    yield Row.within(work, [seconds], "`kubectl get -A`", bench.kubectl_all_jobs, 3)

    [kilobytes] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{watcher.pid}/status").read_text())
    peak = int(kilobytes) / 1024
    goal = f"under {MOST_MEGABYTES} MB"
    yield Row("The watcher's peak memory", f"{peak:.0f} MB", "", "", goal, peak < MOST_MEGABYTES)
