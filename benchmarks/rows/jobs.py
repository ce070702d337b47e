from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.fleet import NAMESPACES
from benchmarks.queries import varied
from benchmarks.report import Row
from benchmarks.routes import Subjects
from benchmarks.timing import Peer

ALL_JOBS = "/api/v1/jobs/?page_size=10000"


def measure(bench: Bench) -> Iterator[Row]:
    peers, chance = bench.peers, bench.chance("jobs")
    job = next(job for job in bench.fleet.jobs if job.namespace == NAMESPACES[0])
    where, shows = ("-n", job.namespace), job.name

    name = "`kubectl get` of one namespace"
    kubectl = peers.kubectl(name, "get", "pytorchjobs", *where, runs=9, shows=shows)
    arena = peers.arena("`arena list`", "list", *where, runs=3, shows=shows)
    for who, visitor in bench.people.items():
        work = f"Job list page as {who}: any filter, search, sort or page"
        yield from bench.faster(
            work, visitor, varied("/jobs/", chance, 200), {kubectl: 20, arena: 20}
        )

    work = f"All {len(bench.admin.json(ALL_JOBS)['results']):,} jobs by API"
    arena = peers.arena("`arena list -A`", "list", "-A", runs=1, shows=shows)
    yield from bench.faster(work, bench.admin, [ALL_JOBS] * 13, {get_all(bench): 20, arena: 60})

    arena = peers.arena("`arena get`", "get", job.name, *where, runs=5, shows=shows)
    for who, visitor in bench.people.items():
        subjects = Subjects(visitor.user)
        for way, route in [("page", "/jobs/<uuid:job_id>/"), ("API", "/api/v1/jobs/<uuid:id>/")]:
            paths = [subjects.get(route, chance).path for _ in range(100)]
            work = f"One job with its pods as {who}, {way}"
            yield from bench.faster(work, visitor, paths, {get_one(bench): 3, arena: 8})


def get_all(bench: Bench) -> Peer:
    shows = bench.fleet.jobs[-1].name
    return bench.peers.kubectl("`kubectl get -A`", "get", "pytorchjobs", "-A", runs=3, shows=shows)


def get_one(bench: Bench) -> Peer:
    job, name = bench.fleet.jobs[0], "`kubectl get` of the bare object"
    arguments = "get", "pytorchjob", job.name, "-n", job.namespace
    return bench.peers.kubectl(name, *arguments, runs=15, shows=job.name)
