from django.apps import AppConfig


class NodesConfig(AppConfig):
    name = "nodes"

    def ready(self) -> None:
        from cluster.mirrors import register
        from nodes.mirror import MIRRORS

        for mirror in MIRRORS:
            register(mirror)
