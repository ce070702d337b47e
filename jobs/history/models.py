from django.db import models

from core.fields import StructField
from jobs.history.traces import Summary, Traces


class GpuHistory(models.Model):
    """What one pod's cards did. It has the same size however long the pod ran."""

    pod_uid = models.TextField(primary_key=True)
    job_id = models.UUIDField(db_index=True)
    summary = StructField(Summary)
    traces = StructField(Traces)

    def __str__(self) -> str:
        return self.pod_uid
