from celery import shared_task

from core import background
from dashboard import retention


@shared_task
@background.alone
def forget_old() -> None:
    retention.forget_old()
