"""Hands work to Celery from any process."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial, wraps
from typing import Any
from uuid import UUID, uuid4

from celery import Celery
from celery.signals import task_prerun
from django.conf import settings
from django.core.cache import caches
from django.db import transaction
from redis import RedisError

from core.outbox import Outbox

PREFIX = "soon/"
LOST_AFTER_SECONDS = 10
LEASE_SECONDS = 10


def soon(task: str, *arguments: str) -> None:
    """Starts a task once the transaction commits, unless the same call already waits to start.

    It may get lost, so a timer must back it up.
    """
    transaction.on_commit(partial(send, task, *arguments))


def alone(task: Callable[[], None]) -> Callable[[], None]:
    """Skips a timer's run while its last one lasts, or a silent server would get every thread.

    That holds across workers, until the one at work has been dead or frozen for `LEASE_SECONDS`.
    """
    key, running = f"alone/{task.__module__}.{task.__name__}", threading.Lock()

    @wraps(task)
    def unless_running() -> None:
        if running.acquire(blocking=False):
            try:
                if caches["default"].add(key, holder := uuid4(), LEASE_SECONDS):
                    with _leased(key, holder):
                        task()
            finally:
                running.release()

    return unless_running


@contextmanager
def _leased(key: str, holder: UUID) -> Iterator[None]:
    store, ended = caches["default"], threading.Event()

    def renew() -> None:
        while not ended.wait(LEASE_SECONDS / 3):
            with suppress(RedisError):
                store.touch(key, LEASE_SECONDS)

    threading.Thread(target=renew, name=key, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
        with suppress(RedisError):
            if store.get(key) == holder:
                store.delete(key)


def send(task: str, *arguments: str) -> None:
    """As `soon`, but at once, and without the database."""
    _outbox.put([(task, arguments)])


def _send_all(calls: set[tuple[str, tuple[str, ...]]]) -> None:
    for task, arguments in calls:
        call = PREFIX + "/".join([task, *arguments])
        if caches["default"].add(call, True, LOST_AFTER_SECONDS):
            sender = _sender(settings.REDIS_URL)
            sender.send_task(task, arguments, task_id=call, retry=False, ignore_result=True)


_outbox = Outbox("work to Celery", _send_all)


@task_prerun.connect
def _make_way_for_the_next(task_id: str, **_: Any) -> None:
    if task_id.startswith(PREFIX):
        caches["default"].delete(task_id)


@cache
def _sender(url: str) -> Celery:
    impatient = {"max_retries": 0, "socket_connect_timeout": 1, "socket_timeout": 1}
    return Celery(broker=url, broker_transport_options=impatient, set_as_current=False)
