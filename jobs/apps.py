from django.apps import AppConfig


class JobsConfig(AppConfig):
    name = "jobs"

    def ready(self) -> None:
        from cluster.mirrors import register
        from jobs.admission.changes import TermsMirror
        from jobs.admission.demand import PRIORITY_CLASSES
        from jobs.admission.kueue import WorkloadMirror
        from jobs.kinds import KINDS
        from jobs.logs import evictions  # noqa: F401 - it follows drains
        from jobs.mirror import JobMirror
        from jobs.usage import intervals  # noqa: F401 - it follows pods
        from teams.quotas.objects import LIMIT_RANGES, RESOURCE_QUOTAS

        for kind in KINDS:
            register(JobMirror(kind))
        for resource in (RESOURCE_QUOTAS, LIMIT_RANGES, PRIORITY_CLASSES):
            register(TermsMirror(resource))
        register(WorkloadMirror())
