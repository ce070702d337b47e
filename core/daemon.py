import signal
import threading
from typing import Any

from django.core.management import BaseCommand

from core import pulse


class Daemon(BaseCommand):
    """A command that runs until it is told to stop."""

    requires_system_checks = []

    role: str

    def execute(self, *args: Any, **options: Any) -> None:
        pulse.start(self.role)
        super().execute(*args, **options)

    def stop_on_signal(self, stopped: threading.Event) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stopped.set())
