"""The costliest periods, which a median over varied ones would hide."""

from collections.abc import Iterator

from django.utils import timezone

from benchmarks.bench import Bench
from benchmarks.fleet import NAMESPACES
from benchmarks.furnishing import YEAR
from benchmarks.queries import USAGE
from benchmarks.report import Row


def measure(bench: Bench) -> Iterator[Row]:
    year = f"start={(timezone.now() - YEAR).date()}"
    pages = [
        *((f"Usage, a year by {by}", bench.admin, f"/usage/?{year}&by={by}") for by in USAGE["by"]),
        ("Usage, a year's chart", bench.admin, f"/api/v1/usage/charts/?{year}"),
        ("A team's usage, a year", bench.member, f"/teams/{NAMESPACES[0]}/usage/?{year}"),
    ]
    for work, visitor, path in pages:
        yield bench.like_the_list(work, visitor, [path] * 21)
