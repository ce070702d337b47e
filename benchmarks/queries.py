"""Filters, search words and pages that vary, so that no cached reply can stand in for the work."""

from datetime import timedelta
from random import Random
from typing import Any
from urllib.parse import urlencode

from django.utils import timezone

from benchmarks.bench import MEMBER
from benchmarks.fleet import MODELS, NAMESPACES, SHARES, SUBJECTS, TASKS

Choices = dict[str, list[Any]]

WORDS = [*SUBJECTS, *TASKS, "bert eval", "nothing-has-this"]
PAGES = {"page": ["2", "5", "20", "150"]}
JOBS = {
    "status": list(SHARES),
    "namespace": NAMESPACES[:1],
    "q": WORDS,
    "owner": [MEMBER],
    "type": ["pytorchjob"],
}
NODES = {"q": ["gpu-00", "1", "42"], "model": [name.replace("-", " ") for name in MODELS]}
RANGES = {"range": ["15m", "1h", "6h", "24h", "7d", "30d"]}
PERIODS = {
    "start": [str(timezone.now().date() - timedelta(days)) for days in (1, 7, 90, 364)],
    "namespace": NAMESPACES[:1],
}
USAGE = {**PERIODS, "by": ["team", "user", "model", "day"]}
WASTE = {**PERIODS, "by": ["job", "user", "team"]}
AUDIT = {"q": WORDS, "actor": [MEMBER], "action": ["job.submit"], "namespace": NAMESPACES[:1]}
USERS = {"q": ["example-1", "7", "admin"]}

VARIED: dict[str, Choices] = {
    "/jobs/": {**JOBS, **PAGES, "sort": ["name", "-name", "created", "-gpus"]},
    "/api/v1/jobs/": JOBS,
    "/jobs/new/": {"type": ["pytorchjob", "tfjob", "job", "custom-serving"]},
    "/jobs/prune/": {"olderThan": ["1h", "2d", "30d"], "namespace": NAMESPACES[:1]},
    "/api/v1/jobs/<uuid:id>/logs/": {"tail": ["10", "1000"], "search": ["loss", "step 4"]},
    "/nodes/": {
        **NODES,
        **PAGES,
        "colour": ["state", "utilization", "memory", "temperature", "team"],
        "group": ["model", "pool", "type"],
    },
    "/api/v1/nodes/": NODES,
    "/api/v1/fleet/charts/": RANGES,
    "/api/v1/nodes/<str:name>/charts/": RANGES,
    "/api/v1/jobs/<uuid:id>/charts/": RANGES,
    "/usage/": {**USAGE, **PAGES},
    "/usage/export/": USAGE,
    "/teams/<slug:namespace>/usage/": {"start": USAGE["start"], "by": USAGE["by"]},
    "/api/v1/usage/": USAGE,
    "/api/v1/usage/charts/": USAGE,
    "/usage/waste/": WASTE,
    "/api/v1/usage/waste/": WASTE,
    "/audit/": {**AUDIT, "before": ["50", "5000"]},
    "/api/v1/audit/": AUDIT,
    "/users/": {**USERS, **PAGES},
    "/api/v1/users/": USERS,
    "/teams/<slug:namespace>/": PAGES,
    "/services/": {"q": ["api", "1"], **PAGES},
    "/schedules/": PAGES,
    "/models/": {"q": WORDS, **PAGES},
}
# Of each of these, every request has one.
REQUIRED: dict[str, Choices] = {
    "/search/": {"q": [*WORDS, "gpu-00"]},
    "/jobs/new/suggestions/": {"namespace": NAMESPACES[:1]},
    "/jobs/new/offer/": {"namespace": NAMESPACES[:1]},
    "/models/<int:model_id>/compare/": {"v": [(1, 2), (3, 9, 20)]},
    "/api/v1/jobs/prunable/": {"olderThan": ["1h", "2d", "30d"]},
}


def query_for(route: str, chance: Random) -> str:
    """From its `?` on, with up to three of the route's parameters."""
    varied = VARIED.get(route, {})
    names = chance.sample(list(varied), min(chance.randrange(4), len(varied)))
    choices = {name: varied[name] for name in names} | REQUIRED.get(route, {})
    chosen = {name: chance.choice(values) for name, values in choices.items()}
    return f"?{urlencode(chosen, doseq=True)}" if chosen else ""


def varied(route: str, chance: Random, count: int) -> list[str]:
    return [route + query_for(route, chance) for _ in range(count)]
