"""Hands work to Celery from any process."""

import logging
from functools import cache, partial

from celery import Celery
from django.conf import settings
from django.db import transaction

logger = logging.getLogger(__name__)


def soon(task: str, *arguments: str) -> None:
    """Starts a task once the transaction commits. It may get lost, so a timer must back it up."""
    transaction.on_commit(partial(_send, task, arguments))


def _send(task: str, arguments: tuple[str, ...]) -> None:
    try:
        _sender(settings.REDIS_URL).send_task(task, arguments, retry=False, ignore_result=True)
    except Exception as error:
        logger.warning("Could not start %s: %r", task, error)


@cache
def _sender(url: str) -> Celery:
    impatient = {"max_retries": 0, "socket_connect_timeout": 1, "socket_timeout": 1}
    return Celery(broker=url, broker_transport_options=impatient, set_as_current=False)
