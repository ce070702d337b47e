import signal
import threading

from django.core.management import BaseCommand


class Daemon(BaseCommand):
    """A command that runs until it is told to stop."""

    requires_system_checks = []

    def stop_on_signal(self, stopped: threading.Event) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stopped.set())
