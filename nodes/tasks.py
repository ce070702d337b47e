from celery import shared_task

from core import background
from nodes.metrics import poll


@shared_task
@background.alone
def poll_metrics() -> None:
    poll.poll()
