from typing import Any
from uuid import UUID

from django.dispatch import receiver

from jobs.logs.archive import save_logs, save_shutdown
from jobs.models import Job
from nodes.signals import about_to_evict


@receiver(about_to_evict)
def _save_before_a_drain(job_ids: set[UUID], **_: Any) -> None:
    for job in Job.objects.filter(pk__in=job_ids):
        save_shutdown(job, save_logs(job))
