from django.apps import AppConfig


class JobsConfig(AppConfig):
    name = "jobs"

    def ready(self) -> None:
        from cluster.mirrors import register
        from jobs.kinds import KINDS
        from jobs.mirror import JobMirror

        for kind in KINDS:
            register(JobMirror(kind))
