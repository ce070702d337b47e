"""Times every route, as the admin and as a member."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http import HTTPStatus
from uuid import UUID

from benchmarks import routes
from benchmarks.bench import Bench
from benchmarks.report import Row
from benchmarks.routes import Subjects, UnknownRoute
from benchmarks.visitors import Refused, Request, Visitor
from nodes.metrics import store

# A row's samples are taken in passes, so that no one burst of background work has most of them.
PASSES, SAMPLES_A_PASS, LISTS_A_PASS = 4, 5, 2
REQUESTS = PASSES * SAMPLES_A_PASS + 1


@dataclass
class Work:
    name: str
    visitor: Visitor
    requests: list[Request]
    is_submit: bool = False
    times: list[float] = field(default_factory=list)
    job_list: list[float] = field(default_factory=list)  # its times, taken beside ours

    def time_next(self) -> float:
        request = self.requests.pop()
        if "/charts/" in request.path:  # or all but the first would come from the cache
            for key in store.connection().scan_iter("charts:*", 10_000):
                store.connection().delete(key)
        seconds, response = self.visitor.ask(request)
        if self.is_submit:  # so that the fleet stays as it is
            page = response.headers.get("Location") or f"/jobs/{response.json()['id']}/"
            self.visitor.ask(Request(f"/api/v1/jobs/{page.split('/')[-2]}/", "DELETE"))
        return seconds


class Survey:
    def __init__(self, bench: Bench, *, with_job_list: bool) -> None:
        self.works: list[Work] = []
        self.left_out: list[Row] = []
        self._problems: list[str] = []
        self._bench = bench
        self._plan()
        for _ in range(PASSES):
            for work in list(self.works):
                with self._noting_problems(work):
                    work.times += [work.time_next() for _ in range(SAMPLES_A_PASS)]
                    lists = ["/jobs/"] * LISTS_A_PASS * with_job_list
                    work.job_list += map(work.visitor.time, lists)

    def report(self, title: str, rows: list[Row]) -> Iterator[Row]:
        """Adds a summary, and then raises if any route could not be timed."""
        yield from (row._replace(is_detail=True) for row in rows)
        judged = [row.met for row in rows if row.met is not None]
        count, result = f"{len(self.works)} timed", f"{sum(judged)} of {len(judged)} hold"
        yield Row(f"{title}, as admin and as member", count, "", result, "all", all(judged))
        if self._problems:
            raise UnknownRoute("; ".join(self._problems))

    @contextmanager
    def _noting_problems(self, work: Work | None = None) -> Iterator[None]:
        try:
            yield
        except (Refused, UnknownRoute) as error:
            self._problems.append(str(error))
            self.works = [each for each in self.works if each is not work]

    def _plan(self) -> None:
        bench = self._bench
        people = [(who, visitor, Subjects(visitor.user)) for who, visitor in bench.people.items()]
        is_wanted = re.compile(bench.options.match).search
        for route in filter(is_wanted, routes.all_routes()):
            with self._noting_problems():
                if route in routes.NOT_TIMED:
                    self._leave_out(f"`{route}`", routes.NOT_TIMED[route])
                elif self._takes_get(route):
                    for person in people:
                        self._plan_get(route, *person)
                elif routes.is_posted(route):
                    continue
                elif routes.ACTION.search(route):
                    self._leave_out(f"`{route}`", "an action")
                else:
                    raise UnknownRoute(f"{route} is no page, preview, submit or action")
        for is_submit, posts in enumerate([routes.PREVIEWS, routes.SUBMITS]):
            for path, about, body in (post for post in posts if is_wanted(post[0])):
                for who, visitor, subjects in people:
                    chance, name = bench.chance(path), f"`POST {path}`, {about}, as {who}"
                    sent = [Request(path, "POST", body(subjects, chance)) for _ in range(REQUESTS)]
                    with self._noting_problems():
                        (work := Work(name, visitor, sent, bool(is_submit))).time_next()
                        self.works.append(work)

    def _plan_get(self, route: str, who: str, visitor: Visitor, subjects: Subjects) -> None:
        name, chance = f"`GET {route}` as {who}", self._bench.chance(route)
        first, *rest = (subjects.get(route, chance) for _ in range(REQUESTS))
        try:
            _, response = visitor.ask(first)
        except Refused as refusal:
            if refusal.status != HTTPStatus.FORBIDDEN or visitor.user.is_superuser:
                raise
            self._leave_out(name, "not for members")
        else:
            self.works.append(Work(name + ", a redirect" * (response.status >= 300), visitor, rest))

    def _leave_out(self, name: str, why: str) -> None:
        self.left_out.append(Row(name, f"not timed: {why}"))

    def _takes_get(self, route: str) -> bool:
        """A view refuses a method before it looks for the thing, so any such path will do."""
        path = re.sub("<.+?>", "1", re.sub("<uuid:.+?>", str(UUID(int=0)), route))
        try:
            self._bench.admin.ask(Request(path))
        except Refused as refusal:
            return refusal.status != HTTPStatus.METHOD_NOT_ALLOWED
        return True
