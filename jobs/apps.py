from django.apps import AppConfig


class JobsConfig(AppConfig):
    name = "jobs"

    def ready(self) -> None:
        from cluster.mirrors import ObjectMirror, register
        from jobs.admission.changes import TermsMirror
        from jobs.admission.demand import PRIORITY_CLASSES
        from jobs.admission.kueue import WorkloadMirror
        from jobs.history import recording  # noqa: F401 - it follows readings
        from jobs.kinds import BY_RESOURCE, gang, trainer
        from jobs.kinds.scaling import OrderScaler
        from jobs.kinds.serving import istio
        from jobs.lifecycle.orders import OrderMirror
        from jobs.logs import evictions, turns  # noqa: F401 - they follow drains and pods
        from jobs.mirror import JobMirror, PartMirror
        from jobs.notifications import news  # noqa: F401 - it follows transitions
        from jobs.notifications.panels import Bell
        from jobs.presets import models  # noqa: F401 - so that Django finds them
        from jobs.schedules.crons import CronMirror
        from jobs.serving import models as revisions  # noqa: F401
        from jobs.serving.traffic import FrontMirror, RouteMirror
        from jobs.suggestions import CLAIMS
        from jobs.tensorboard import panels  # noqa: F401 - it follows pods
        from jobs.usage import intervals  # noqa: F401 - it follows pods
        from jobs.waste import spells  # noqa: F401 - it follows readings
        from teams.panels import ON_EVERY_PAGE
        from teams.quotas.objects import LIMIT_RANGES, RESOURCE_QUOTAS

        ON_EVERY_PAGE["bell"] = Bell.of
        for kind in BY_RESOURCE.values():
            register(JobMirror(kind))
            if isinstance(kind.scaler, OrderScaler):
                for resource in kind.scaler.orders:
                    register(OrderMirror(kind, kind.scaler, resource))
        for part in dict.fromkeys(part for kind in BY_RESOURCE.values() for part in kind.parts):
            register(PartMirror(part))
        for resource in (RESOURCE_QUOTAS, LIMIT_RANGES, PRIORITY_CLASSES):
            register(TermsMirror(resource))
        register(WorkloadMirror())
        register(CronMirror())
        register(FrontMirror())
        for versions in (istio.VIRTUAL_SERVICES, istio.DESTINATION_RULES, istio.GATEWAYS):
            register(RouteMirror(*versions))
        pod_groups = (gang.VOLCANO_GROUPS, gang.COSCHEDULING_GROUPS)
        for resource in (CLAIMS, trainer.CLUSTER_RUNTIMES, trainer.RUNTIMES, *pod_groups):
            register(ObjectMirror(resource))
