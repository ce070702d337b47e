import signal
from typing import Any

from django.core.management import BaseCommand, CommandError

from cluster.errors import ClusterError
from cluster.watcher import Watcher
from core import memory


class Command(BaseCommand):
    help = "Mirrors the cluster into the database. Run exactly one."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        memory.settle()
        watcher = Watcher()
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, lambda *_: watcher.stopped.set())
        try:
            watcher.run()
        except ClusterError as error:
            raise CommandError(error) from error
