"""Hands work to Celery from any process."""

import logging
import threading
from collections.abc import Callable
from functools import cache, partial, wraps
from typing import Any

from celery import Celery
from celery.signals import task_prerun
from django.conf import settings
from django.core.cache import caches
from django.db import transaction

PREFIX = "soon/"
LOST_AFTER_SECONDS = 10

logger = logging.getLogger(__name__)


def soon(task: str, *arguments: str) -> None:
    """Starts a task once the transaction commits, unless the same call already waits to start.

    It may get lost, so a timer must back it up.
    """
    transaction.on_commit(partial(send, task, *arguments))


def alone(task: Callable[[], None]) -> Callable[[], None]:
    """Skips a timer's run while its last one lasts, or a silent server would get every thread."""
    running = threading.Lock()

    @wraps(task)
    def unless_running() -> None:
        if running.acquire(blocking=False):
            try:
                task()
            finally:
                running.release()

    return unless_running


def send(task: str, *arguments: str) -> None:
    """As `soon`, but at once, and without the database."""
    call = PREFIX + "/".join([task, *arguments])
    try:
        if caches["default"].add(call, True, LOST_AFTER_SECONDS):
            sender = _sender(settings.REDIS_URL)
            sender.send_task(task, arguments, task_id=call, retry=False, ignore_result=True)
    except Exception as error:
        logger.warning("Could not start %s: %r", task, error)


@task_prerun.connect
def _make_way_for_the_next(task_id: str, **_: Any) -> None:
    if task_id.startswith(PREFIX):
        caches["default"].delete(task_id)


@cache
def _sender(url: str) -> Celery:
    impatient = {"max_retries": 0, "socket_connect_timeout": 1, "socket_timeout": 1}
    return Celery(broker=url, broker_transport_options=impatient, set_as_current=False)
