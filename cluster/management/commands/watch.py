from typing import Any

from django.core.management import CommandError

from cluster.errors import ClusterError
from cluster.watcher import Watcher
from core import election, memory
from core.daemon import Daemon


class Command(Daemon):
    help = "Mirrors the cluster into the database. On PostgreSQL, further watchers stand by."
    role = "watcher"

    def handle(self, *args: Any, **options: Any) -> None:
        memory.settle()
        watcher = Watcher()
        self.stop_on_signal(watcher.stopped)
        try:
            if election.win(election.Duty.WATCHER, watcher.stopped):
                watcher.run()
        except ClusterError as error:
            raise CommandError(error) from error
