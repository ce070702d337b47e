import threading
from typing import Any

from celery.beat import Scheduler

from core import election
from core.daemon import Daemon
from dashboard.celery import app


class Command(Daemon):
    help = "Starts the periodic tasks. On PostgreSQL, further beats stand by."
    role = "beat"

    def handle(self, *args: Any, **options: Any) -> None:
        stopped = threading.Event()
        self.stop_on_signal(stopped)
        if election.win(election.Duty.BEAT, stopped):
            scheduler = Scheduler(app, max_interval=election.TRY_SECONDS)
            while not stopped.is_set():
                stopped.wait(scheduler.tick() if election.still_leads() else election.TRY_SECONDS)
