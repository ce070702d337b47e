from django.apps import AppConfig


class ClusterConfig(AppConfig):
    name = "cluster"

    def ready(self) -> None:
        from cluster.events import EventMirror
        from cluster.mirrors import register
        from cluster.namespaces import NamespaceMirror
        from cluster.pods import PodMirror

        register(NamespaceMirror())
        register(PodMirror())
        register(EventMirror())
