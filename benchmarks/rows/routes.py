"""Every page, GET endpoint, preview and submit."""

from collections.abc import Iterator
from statistics import median

from benchmarks.bench import MOST_TIMES_THE_LIST, Bench
from benchmarks.report import Row
from benchmarks.survey import Survey, Work


def measure(bench: Bench) -> Iterator[Row]:
    survey = Survey(bench, with_job_list=True)
    bench.medians |= {work.name: median(work.times) for work in survey.works}
    yield from survey.report("Every route", [*map(_row, survey.works), *survey.left_out])


def _row(work: Work) -> Row:
    most = None if work.is_submit else MOST_TIMES_THE_LIST  # a submit waits for the cluster
    return Row.within(work.name, work.times, "the job list page", median(work.job_list), most)
