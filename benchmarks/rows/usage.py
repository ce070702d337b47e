"""Usage and quota pages, with a year in which 1,000 people kept 8,000 GPUs about 80% allocated."""

import random
from collections.abc import Iterator
from datetime import timedelta

from django.utils import timezone

from benchmarks.bench import Bench, Row
from benchmarks.fleet import MODELS, NAMESPACES
from jobs.usage import tallies
from jobs.usage.models import Books
from jobs.usage.tallies import Hours, Journal
from teams.models import Team, TeamQuota
from teams.quotas.terms import Quota

TEAMS, PEOPLE_PER_TEAM = 40, 25
NAMES = [model.replace("-", " ") for model in MODELS]
YEAR = timedelta(days=365)


def measure(bench: Bench) -> Iterator[Row]:
    book_a_year(bench.chance)
    member, namespace = bench.member, NAMESPACES[0]
    terms = Quota.model_validate({"gpus": 1000, "gpusPerUser": 64, "gpusByModel": {"H100": 400}})
    TeamQuota.objects.create(team=Team.objects.get(namespace=namespace), terms=terms.model_dump())
    year = f"start={(timezone.now() - YEAR).date()}"
    pages = [
        ("Usage, 30 days by team", bench.admin, "/usage/"),
        *(
            (f"Usage, a year by {by}", bench.admin, f"/usage/?{year}&by={by}")
            for by in ("team", "user", "model", "day")
        ),
        ("Usage, a year's chart", bench.admin, f"/api/v1/usage/charts/?{year}"),
        ("A team's usage, a year", member, f"/teams/{namespace}/usage/?{year}"),
        ("A team's quota", member, f"/teams/{namespace}/quota/"),
        ("A member's overview, with a quota", member, "/"),
    ]
    for work, visitor, path in pages:
        times = visitor.time([path] * 40)
        yield Row.within(work, times, "the job list page", bench.job_list_page, 3)
    TeamQuota.objects.all().delete()


def book_a_year(chance: random.Random) -> None:
    Books.objects.update_or_create(pk=1, defaults={"prices": dict.fromkeys(NAMES, 2.5)})
    now = timezone.now()
    for team in range(TEAMS):
        journal = Journal()
        for person in range(team * PEOPLE_PER_TEAM, (team + 1) * PEOPLE_PER_TEAM):
            for model in NAMES:
                payer = f"team-{team:02}", 10_000 + person, f"example-{person}", model
                account, start = journal.account_of(*payer), now - YEAR
                while (start := start + timedelta(days=chance.uniform(0, 16))) < now:
                    end = min(start + timedelta(days=chance.uniform(0, 12)), now)
                    gpus = chance.choice([1, 2, 4, 8, 10])
                    journal.add(account, start, end, Hours(gpus, gpus, gpus * chance.random()))
                    start = end
        tallies.save(journal.tallies())
