from collections.abc import Iterator

from benchmarks.bench import Bench, Row
from benchmarks.rows.jobs import some_job_ids


def measure(bench: Bench) -> Iterator[Row]:
    pages = {
        "Overview": ["/"] * 40,
        "Submit form": ["/jobs/new/"] * 40,
        "A job's manifest": [
            f"/jobs/{job_id}/manifest/" for job_id in some_job_ids(bench.chance, 40)
        ],
        "100 jobs by API": ["/api/v1/jobs/"] * 40,
    }
    for work, paths in pages.items():
        yield Row.within(work, bench.admin.time(paths), "the job list page", bench.job_list_page, 3)
