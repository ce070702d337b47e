"""Every page, GET endpoint, preview and submit, as the admin and as a member."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from statistics import median
from uuid import UUID

from benchmarks import routes
from benchmarks.bench import MOST_TIMES_THE_LIST, Bench
from benchmarks.report import Row
from benchmarks.routes import Subjects, UnknownRoute
from benchmarks.timing import in_turns
from benchmarks.visitors import Refused, Request, Visitor
from nodes.metrics import store

SAMPLES = 20


@dataclass
class Work:
    name: str
    visitor: Visitor
    requests: Sequence[Request]
    is_submit: bool = False  # it waits for the cluster, so it has no target

    def time(self, request: Request) -> float:
        if "/charts/" in request.path:  # or all but the first would come from the cache
            for key in store.connection().scan_iter("charts:*", 10_000):
                store.connection().delete(key)
        seconds, response = self.visitor.ask(request)
        if self.is_submit:
            job_id = response.headers.get("Location", "").split("/")[-2:-1]
            path = f"/api/v1/jobs/{job_id[0] if job_id else response.json()['id']}/"
            self.visitor.ask(Request(path, "DELETE"))
        return seconds


def measure(bench: Bench) -> Iterator[Row]:
    def against_the_list(work: Work) -> Row:
        peer = bench.job_list(work.visitor)
        ours, [theirs] = in_turns(work.time, work.requests, peer)
        bench.medians[work.name] = median(ours)
        most = None if work.is_submit else MOST_TIMES_THE_LIST
        return Row.within(work.name, ours, peer.name, theirs, most)

    yield from table(bench, "Every route", against_the_list)


def table(bench: Bench, title: str, judge: Callable[[Work], Row]) -> Iterator[Row]:
    """A row for each piece of work and a summary. Raises at the end if any could not be timed."""
    rows, problems = [], []
    for found in _survey(bench):
        try:
            row = found()
            row = judge(row) if isinstance(row, Work) else row
        except (Refused, UnknownRoute) as error:
            problems.append(str(error))
        else:
            rows.append(row)
            yield row._replace(is_detail=True)
    judged = [row.met for row in rows if row.met is not None]
    count = f"{sum(bool(row.peer) for row in rows)} timed"
    result = f"{sum(judged)} of {len(judged)} within their target"
    yield Row(f"{title}, as admin and as member", count, "", result, "all", all(judged))
    if problems:
        raise UnknownRoute("; ".join(problems))


def _survey(bench: Bench) -> Iterator[Callable[[], Work | Row]]:
    people = {who: (visitor, Subjects(visitor.user)) for who, visitor in bench.people.items()}
    is_wanted = re.compile(bench.options.match).search
    for route in filter(is_wanted, routes.all_routes()):
        if route in routes.NOT_TIMED:
            yield partial(Row, f"`{route}`", f"not timed: {routes.NOT_TIMED[route]}")
        elif _takes_get(bench, route):
            yield from (partial(_get, bench, route, who, *each) for who, each in people.items())
        elif not routes.is_posted(route):
            yield partial(_action, route)
    for is_submit, posts in enumerate([routes.PREVIEWS, routes.SUBMITS]):
        for path, about, body in (post for post in posts if is_wanted(post[0])):
            for who, (visitor, subjects) in people.items():
                chance = bench.chance(path)
                sent = [Request(path, "POST", body(subjects, chance)) for _ in range(SAMPLES + 1)]
                name = f"`POST {path}`, {about}, as {who}"
                yield partial(Work, name, visitor, sent, bool(is_submit))


def _get(bench: Bench, route: str, who: str, visitor: Visitor, subjects: Subjects) -> Work | Row:
    name, chance = f"`GET {route}` as {who}", bench.chance(route)
    requests = [subjects.get(route, chance) for _ in range(SAMPLES + 1)]
    try:
        _, response = visitor.ask(requests[0])
    except Refused as refusal:
        if refusal.status == HTTPStatus.FORBIDDEN and not visitor.user.is_superuser:
            return Row(name, "not for members")
        raise
    return Work(name + (", a redirect" if response.status >= 300 else ""), visitor, requests)


def _action(route: str) -> Row:
    if not routes.ACTION.search(route):
        raise UnknownRoute(f"{route} is neither a page, a preview, a submit nor an action")
    return Row(f"`{route}`", "not timed: an action")


def _takes_get(bench: Bench, route: str) -> bool:
    """A view refuses a method before it looks for the thing, so any path of that shape will do."""
    path = re.sub("<.+?>", "1", re.sub("<uuid:.+?>", str(UUID(int=0)), route))
    try:
        bench.admin.ask(Request(path))
    except Refused as refusal:
        return refusal.status != HTTPStatus.METHOD_NOT_ALLOWED
    return True
