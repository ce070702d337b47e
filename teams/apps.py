from django.apps import AppConfig


class TeamsConfig(AppConfig):
    name = "teams"

    def ready(self) -> None:
        from django.contrib.auth.signals import user_logged_in

        from cluster.signals import namespaces_changed
        from teams.namespaces import follow_isolation
        from teams.sign_in import record_sign_in

        namespaces_changed.connect(follow_isolation)
        user_logged_in.connect(record_sign_in)
