import warnings
from typing import Any

from core import memory
from core.daemon import Daemon
from dashboard.celery import app

THREADS = 12


class Command(Daemon):
    help = "Runs background tasks. Any number may run."
    role = "worker"

    def handle(self, *args: Any, **options: Any) -> None:
        # Who runs GPUDeck is the user's choice, and Celery's advice names an option that we lack.
        warnings.filterwarnings("ignore", "You're running the worker with superuser")
        app.loader.import_default_modules()
        memory.settle()
        alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
        app.worker_main(["--quiet", "worker", "--pool=threads", f"--concurrency={THREADS}", *alone])
