import os
from typing import Any

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "dashboard.settings")
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")  # they load every view, which no task needs

from django.conf import settings

app = Celery("gpudeck")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()


def _every(seconds: float, task: str) -> tuple[str, dict[str, Any]]:
    # Runs that piled up during an outage expire, rather than all running at its end.
    return task, {"task": task, "schedule": seconds, "options": {"expires": seconds}}


app.conf.beat_schedule = dict(
    [
        _every(settings.CLUSTER_POLL_SECONDS, "cluster.tasks.heartbeat"),
        _every(settings.CLUSTER_POLL_SECONDS, "cluster.tasks.discover"),
        _every(settings.RECONCILE_SECONDS, "cluster.tasks.reconcile"),
        _every(settings.CLUSTER_POLL_SECONDS, "jobs.tasks.finish_submissions"),
        _every(3 * settings.CLUSTER_POLL_SECONDS, "jobs.tasks.find_vanished"),
        _every(settings.METRICS_POLL_SECONDS, "nodes.tasks.poll_metrics"),
        _every(settings.CLUSTER_POLL_SECONDS, "jobs.tasks.advance_lines"),
        _every(3 * settings.CLUSTER_POLL_SECONDS, "jobs.tasks.repair_quotas"),
        _every(settings.CLUSTER_POLL_SECONDS, "jobs.tasks.start_schedules"),
        _every(6 * settings.CLUSTER_POLL_SECONDS, "models_registry.tasks.settle_versions"),
        _every(settings.CLUSTER_POLL_SECONDS / 2, "jobs.tasks.diagnose_waits"),
        _every(settings.CLUSTER_POLL_SECONDS / 2, "jobs.tasks.diagnose_failures"),
        _every(settings.USAGE_SECONDS, "jobs.tasks.count_usage"),
        _every(settings.CLUSTER_POLL_SECONDS, "jobs.tasks.save_due_logs"),
        _every(6 * settings.CLUSTER_POLL_SECONDS, "jobs.tasks.expire"),
        _every(settings.USAGE_SECONDS, "jobs.tasks.write_gpu_history"),
        _every(2 * settings.METRICS_POLL_SECONDS, "jobs.tasks.enforce_idle_policies"),
        _every(settings.CLUSTER_POLL_SECONDS, "jobs.tasks.notify"),
        _every(6 * settings.CLUSTER_POLL_SECONDS, "dashboard.tasks.forget_old"),
    ]
)
