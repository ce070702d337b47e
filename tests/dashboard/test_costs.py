"""What pages cost, in counts. Their times are in the benchmarks."""

import gc
import weakref
from collections import Counter
from contextlib import contextmanager

import pytest
from django.db import connection
from django.http import QueryDict
from django.test import Client, RequestFactory
from django.urls import resolve

from cluster.gateway import Kubernetes
from cluster.models import Pod
from cluster.prometheus import Prometheus
from dashboard import sockets
from jobs.notifications.models import Event, News, Notification
from models_registry import actions
from models_registry.inputs import NewVersion
from teams.access import Role
from tests.dashboard.test_routes import LINES, PEOPLE, Props
from tests.support.people import unique
from tests.support.quotas import NOWHERE, set_quota
from tests.support.waiting import eventually

ROWS = 6
SOCKETS = [route for method, route, *_ in LINES if method == "WS" and "/logs/" not in route]
ROWS_OF_PROPS = ("colleague", "model", "schedule", "secret", "template", "token")


def pages_with_readers():
    """Each page and GET endpoint, with the member if they may read it and else the admin."""
    for method, route, *answers in LINES:
        readers = [who for who in ("member", "admin") if answers[PEOPLE.index(who)] == "200"]
        if method == "GET" and readers and not route.endswith(("/logs/", "/schema/")):
            yield route, readers[0]


def client_of(person):
    client = Client(headers={"Authorization": person.api.headers["Authorization"]})
    client.force_login(person.user)
    return client


@pytest.fixture
def props(team):
    return Props(team, team.submit(**NOWHERE))


@pytest.fixture
def crowded(team):
    """Props of a team that has `ROWS` of everything that a page lists."""
    set_quota(team, gpus=100)
    props = Props(team, team.submit(type="pytorchjob", workers=ROWS, gpuCount=1, **NOWHERE))
    served = {"type": "custom-serving", "restApiPort": 80, **NOWHERE}
    for number in range(ROWS):
        job = team.submit(**served, name=f"api-{number}", gpuCount=1)
        for name in ROWS_OF_PROPS:
            getattr(Props(team, job), name)
        actions.create_version(team.member.user, props.model, NewVersion(source="s3://models/a"))
        props.schedule.runs.create(job_id=job["id"], outcome="SUBMITTED")
        facts = {"event": Event.STARTED, "at": props.schedule.created_at, "is_spread": True}
        news = News.objects.create(job_id=job["id"], key=unique(), **facts)
        Notification.objects.create(user=team.member.user, news=news)
    eventually(lambda: Pod.objects.filter(job_id=props.job["id"]).count() == ROWS)
    return props


@contextmanager
def statements():
    """Counts them without their values."""
    counts = Counter()

    def count(execute, sql, *rest):
        counts[sql] += 1
        return execute(sql, *rest)

    with connection.execute_wrapper(count):
        yield counts


def test_no_page_makes_a_query_for_each_row(team, crowded):
    clients = {"member": client_of(team.member), "admin": client_of(team.admin)}
    repeated = []

    for route, who in pages_with_readers():
        path = crowded.fill(route)
        with statements() as counts:
            assert clients[who].get(path).status_code < 400, route
        repeated += [(route, sql) for sql, times in counts.items() if times >= ROWS]

    # Each panel of the fleet page asks whether any node has changed.
    assert [each for each in repeated if '"nodes_node"."revision"' not in each[1]] == []


def test_lists_and_detail_pages_call_neither_kubernetes_nor_prometheus(team, props, monkeypatch):
    live = [route.removeprefix("/ws").replace("/overview", "") for route in SOCKETS]
    paths = [props.fill(route) for route in live]
    paths += ["/api/v1/jobs/", f"/api/v1/jobs/{props.job['id']}/", "/api/v1/nodes/"]
    client, calls = client_of(team.member), []
    monkeypatch.setattr(Kubernetes, "open", lambda *call, **_: calls.append(call))
    monkeypatch.setattr(Prometheus, "_ask", lambda *call, **_: calls.append(call))

    statuses = {client.get(path).status_code for path in paths}
    monkeypatch.undo()

    assert (statuses, calls) == ({200}, [])


def panels_at(path, person):
    match = next(filter(None, (route.resolve(path.removeprefix("/")) for route in sockets.routes)))
    return match.func.consumer_class().panels(person.user, QueryDict(), **match.kwargs)


def test_teammates_share_the_renders_of_lists_and_of_others_things(team, props, person):
    other = person("other")
    team.row.memberships.create(user=other.user, role=Role.MEMBER)
    lists = [f"/ws/{name}/" for name in ("jobs", "models", "nodes", "schedules", "services")]

    for path in map(props.fill, [*lists, "/ws/jobs/<uuid:job_id>/", "/ws/nodes/<str:name>/"]):
        assert set(panels_at(path, team.teammate)) == set(panels_at(path, other)) != set(), path


def test_a_preview_reads_what_the_team_holds_once(team):
    set_quota(team, gpus=8)
    client = client_of(team.member)
    form = {"type": "job", "namespace": team.namespace, "name": "a", "image": "b", "command": "c"}

    with statements() as counts:
        assert "of 8" in client.post("/jobs/new/preview/", {**form, "gpuCount": 1}).text

    assert [times for sql, times in counts.items() if 'FROM "cluster_pod"' in sql] == [1]


def test_a_reply_is_freed_without_the_collector(team, props):
    request = RequestFactory().get("/api/v1/jobs/", headers=dict(team.member.api.headers))
    gc.disable()
    try:
        reply = weakref.ref(resolve(request.path).func(request).render())
        assert reply() is None
    finally:
        gc.enable()
