"""GPUDeck's own metrics. Every web process gives the same answer, for the whole deployment."""

import json
from collections.abc import Callable, Iterator, Mapping
from http import HTTPStatus
from typing import Any

import redis
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import Error as DatabaseError
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_safe

from cluster.models import Source
from core import pulse
from dashboard.celery import app
from jobs.models import Job
from jobs.status import FINAL, Status
from teams.requests import PageRequest

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
ROLES = ("web", "worker", "watcher", "beat")


@login_not_required
@require_safe
def metrics(request: PageRequest) -> HttpResponse:
    if not _has_token(request):
        if not request.user.is_authenticated:
            advice = "Send GPUDECK_METRICS_TOKEN as a bearer token.\n"
            challenge = {"WWW-Authenticate": "Bearer"}
            return HttpResponse(advice, CONTENT_TYPE, HTTPStatus.UNAUTHORIZED, headers=challenge)
        request.user.access.check_site_admin("see GPUDeck's own metrics")
    text, is_up = "", {}
    for service, read in SERVICES.items():
        try:
            text += "".join(read())
            is_up[service] = True
        except (DatabaseError, redis.RedisError):
            is_up[service] = False
    text += _family("service_up", "Whether it answered this scrape.", "service", is_up)
    return HttpResponse(text, CONTENT_TYPE)


def _has_token(request: HttpRequest) -> bool:
    given, token = request.headers.get("Authorization", ""), settings.METRICS_TOKEN
    return bool(token) and constant_time_compare(given, f"Bearer {token}")


def _from_the_database() -> Iterator[str]:
    now = timezone.now()
    sources = list(Source.objects.exclude(state=Source.State.ABSENT).order_by("name"))
    lags = {s.name: (now - s.confirmed_at).total_seconds() for s in sources if s.confirmed_at}
    yield _family("mirror_lag_seconds", "Since it was last known to be current.", "source", lags)
    current = {source.name: source.is_current for source in sources}
    yield _family("mirror_current", "0 while listing, stale or forbidden.", "source", current)
    skipped = {source.name: len(source.unreadable) for source in sources}
    yield _family("mirror_skipped_objects", "Objects that cannot be read.", "source", skipped)
    jobs = {status.value: 0 for status in Status if status not in FINAL}
    unfinished = Job.objects.filter(status__in=list(jobs))
    jobs.update(unfinished.values_list("status").annotate(count=Count("*")).order_by())
    yield _family("jobs", "Jobs that have not finished.", "status", jobs)


def _from_redis() -> Iterator[str]:
    with pulse.connect() as store:
        depths = {queue: store.llen(queue) for queue in app.amqp.queues}
    yield _family("queued_tasks", "Tasks that no worker has taken.", "queue", depths)
    pulses = pulse.of_all()
    for name, is_active in (("active_processes", True), ("standby_processes", False)):
        roles = [each.role for each in pulses if each.is_active == is_active]
        counts = {role: roles.count(role) for role in ROLES}
        yield _family(name, "Heard from in the last 20 seconds.", "role", counts)
    sockets = {each.process: each.sockets for each in pulses if each.role == "web"}
    yield _family("sockets", "Open WebSockets.", "process", sockets)
    errors = {each.process: each.errors for each in pulses}
    yield _family("errors_total", "Logged errors, of requests and tasks too.", "process", errors)


SERVICES: dict[str, Callable[[], Iterator[str]]] = {
    "database": _from_the_database,
    "redis": _from_redis,
}


def _family(name: str, meaning: str, label: str, values: Mapping[str, Any]) -> str:
    kind = "counter" if name.endswith("_total") else "gauge"
    lines = [f"# HELP gpudeck_{name} {meaning}", f"# TYPE gpudeck_{name} {kind}"]
    for key, value in values.items():
        lines.append(f"gpudeck_{name}{{{label}={json.dumps(key)}}} {float(value)}")
    return "\n".join([*lines, ""])
