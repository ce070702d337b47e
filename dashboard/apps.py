from django.apps import AppConfig
from django.contrib.staticfiles import apps as staticfiles


class DashboardConfig(AppConfig):
    name = "dashboard"
    default = True


class StaticFilesConfig(staticfiles.StaticFilesConfig):
    """Leaves out the megabytes that libraries bring and no page of ours loads."""

    default = False
    ignore_patterns = [".*", "*.map", "account", "redoc", "rest_framework", "*-preset.js"]
