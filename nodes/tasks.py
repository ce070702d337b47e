from celery import shared_task

from nodes.metrics import poll


@shared_task
def poll_metrics() -> None:
    poll.poll()
