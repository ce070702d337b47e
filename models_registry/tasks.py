from celery import shared_task

from models_registry import training


@shared_task
def settle_versions() -> None:
    training.catch_up()
