import threading
from typing import Any

from celery.beat import Scheduler

from core import election
from core.daemon import Daemon
from dashboard.celery import app


class Punctual(Scheduler):
    def adjust(self, n: float, drift: float = 0) -> float:
        """Celery's own wakes 10 ms before each task, and spins until it is due."""
        return n


class Command(Daemon):
    help = "Starts the periodic tasks. On PostgreSQL, further beats stand by."
    role = "beat"

    def handle(self, *args: Any, **options: Any) -> None:
        stopped = threading.Event()
        self.stop_on_signal(stopped)
        if election.win(election.Duty.BEAT, stopped):
            scheduler = Punctual(app, max_interval=election.TRY_SECONDS)
            while not stopped.is_set():
                stopped.wait(scheduler.tick() if election.still_leads() else election.TRY_SECONDS)
