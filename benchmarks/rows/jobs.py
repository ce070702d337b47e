from collections.abc import Iterator
from random import Random
from urllib.parse import urlencode

from benchmarks.bench import Bench, Row
from benchmarks.fleet import NAMESPACES, SHARES, SUBJECTS, TASKS
from jobs.models import Job

ALL_JOBS = "/api/v1/jobs/?page_size=10000"


def measure(bench: Bench) -> Iterator[Row]:
    peer = bench.kubectl("get", "pytorchjobs", "-n", NAMESPACES[0])
    name = "`kubectl get` of one namespace"
    for who, visitor in [("admin", bench.admin), ("member", bench.member)]:
        times = visitor.time(list_pages(bench.chance))
        yield Row.faster(
            f"Job list page as {who}: any filter, search, sort or page", times, name, peer, 20
        )

    listed = bench.admin.get(ALL_JOBS).json()["results"]
    assert len(listed) == len(bench.fleet.jobs)
    assert sum(job["allocatedGPUs"] for job in listed) == bench.fleet.allocated.total()
    times = bench.admin.time([ALL_JOBS] * 10)
    yield Row.faster(
        f"All {len(listed):,} jobs by API", times, "`kubectl get -A`", bench.kubectl_all_jobs, 20
    )

    for way, prefix in [("page", "/jobs"), ("API", "/api/v1/jobs")]:
        times = bench.admin.time(f"{prefix}/{job_id}/" for job_id in some_job_ids(bench.chance))
        name = "`kubectl get` of the bare object"
        yield Row.faster(f"One job with its pods, {way}", times, name, bench.kubectl_one_job, 3)


def list_pages(chance: Random, count: int = 200) -> list[str]:
    choices = {
        "status": list(SHARES),
        "namespace": NAMESPACES[:1],
        "q": SUBJECTS + TASKS,
        "sort": ["name", "-name", "created", "-gpus"],
        "page": ["2", "5", "20", "150"],
    }
    queries = (
        {
            name: chance.choice(choices[name])
            for name in chance.sample(list(choices), chance.randrange(4))
        }
        for _ in range(count)
    )
    return [f"/jobs/?{urlencode(query)}" for query in queries]


def some_job_ids(chance: Random, count: int = 100) -> list[object]:
    return chance.choices(list(Job.objects.exclude(uid=None).values_list("pk", flat=True)), k=count)
