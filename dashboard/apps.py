from django.apps import AppConfig
from django.contrib.staticfiles import apps as staticfiles
from django.db import connection


class DashboardConfig(AppConfig):
    name = "dashboard"
    default = True

    def ready(self) -> None:
        if connection.vendor == "postgresql":
            from core import nul

            nul.replace_in_queries()


class StaticFilesConfig(staticfiles.StaticFilesConfig):
    """Leaves out the megabytes that libraries bring and no page of ours loads."""

    default = False
    ignore_patterns = [".*", "*.map", "account", "redoc", "rest_framework", "*-preset.js"]
