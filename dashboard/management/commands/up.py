import os
import shutil
import signal
import sys
from argparse import ArgumentParser, ArgumentTypeError
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import BaseCommand, call_command
from django.db import DatabaseError, connections

from cluster.errors import ClusterError
from dashboard import data_folder
from launcher import loopback
from launcher.errors import LaunchError
from launcher.redis import check_redis, start_redis
from launcher.supervisor import Child, Supervisor
from sandbox.local_cluster import Sandbox

FIRST_LISTING_SECONDS = 1800


class Command(BaseCommand):
    """Runs before Django is set up, which is why it imports models late."""

    help = "Runs GPUDeck: the web server, the watcher, Celery, Redis and, by default, a sandbox."
    requires_system_checks = []
    suppressed_base_arguments = {
        "--force-color",
        "--no-color",
        "--pythonpath",
        "--settings",
        "--traceback",
        "--verbosity",
        "--version",
    }

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("--port", type=port_number, default=8000, help="default 8000; 0 picks a free one")
        add("--data-dir", metavar="FOLDER", help=f"default {data_folder.locate()}")
        cluster = parser.add_mutually_exclusive_group().add_argument
        cluster("--kubeconfig", metavar="FILE", type=Path, help="use this cluster, not the sandbox")
        cluster("--in-cluster", action="store_true", help="use the cluster that this pod runs in")
        add("--context", default="", help="a context of the kubeconfig; default its current one")
        add("--prometheus", metavar="URL", type=http_url, help="the source of GPU metrics")
        add("--read-only", action="store_true", help="never write to the cluster")

    def run_from_argv(self, argv: list[str]) -> None:
        # The base class ends by loading the settings, even when the data folder is unusable.
        parser = self.create_parser(*argv[:2])
        parser.called_from_command_line = True
        options = parser.parse_args(argv[2:])
        if options.context and not options.kubeconfig:
            parser.error("--context needs --kubeconfig")
        if options.prometheus and not (options.kubeconfig or options.in_cluster):
            parser.error("--prometheus needs --kubeconfig; the sandbox has its own")
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                signal.signal(number, signal.default_int_handler)
        try:
            self.handle(**vars(options))
        except KeyboardInterrupt:
            report("Stopped")
        except (LaunchError, ClusterError) as error:
            sys.exit(str(error))

    def handle(self, *args: Any, **options: Any) -> None:
        os.umask(0o077)
        folder = data_folder.locate()
        os.environ["GPUDECK_DATA_DIR"] = str(folder)
        if options["read_only"]:
            os.environ["GPUDECK_READ_ONLY"] = "1"
        sandbox_folder = folder / "sandbox"
        with data_folder.claim(folder):
            sandbox_is_new = not sandbox_folder.exists()
            loopback.free_port(options["port"])
            try:
                with Supervisor() as supervisor:
                    prepare(supervisor, folder, options)
                    serve(supervisor, loopback.free_port(options["port"]))
            except RefusedError:
                if sandbox_is_new:
                    shutil.rmtree(sandbox_folder, ignore_errors=True)
                raise


class RefusedError(LaunchError):
    """The database was not tied to the cluster."""


def prepare(supervisor: Supervisor, folder: Path, options: dict[str, Any]) -> None:
    """Starts what the dashboard depends on, and readies its database."""
    sandbox = None
    if options["kubeconfig"] or options["in_cluster"]:
        use_cluster(options["kubeconfig"], options["context"], options["prometheus"])
    else:
        report("Starting the sandbox")
        sandbox = Sandbox(supervisor, folder / "sandbox")
        sandbox.launch()
        use_sandbox(sandbox)
    if redis_url := os.getenv("REDIS_URL"):
        check_redis(redis_url)
    else:
        os.environ["REDIS_URL"] = start_redis(supervisor, folder / "redis")

    report("Preparing the database")
    try:
        django.setup()
    except (ImproperlyConfigured, ValueError) as error:
        raise RefusedError(f"A variable has a value that GPUDeck cannot use: {error}.") from error
    from cluster import identity

    try:
        call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
    except DatabaseError as error:
        reason = str(error).partition("\n")[0]
        raise RefusedError(f"Cannot use the database: {reason}.") from error
    if sandbox:
        sandbox.wait()
    try:
        identity.bind()
    except ClusterError as error:
        raise RefusedError(str(error)) from error
    data_folder.record_environment(folder)


def use_cluster(kubeconfig: Path | None, context: str, prometheus: str | None) -> None:
    if kubeconfig and not kubeconfig.expanduser().is_file():
        raise LaunchError(f"There is no kubeconfig file at {kubeconfig}.")
    os.environ.update(
        GPUDECK_SANDBOX="0",
        GPUDECK_KUBECONFIG=str(kubeconfig.expanduser().absolute()) if kubeconfig else "",
        GPUDECK_CONTEXT=context,
    )
    if prometheus:
        os.environ["GPUDECK_PROMETHEUS_URL"] = prometheus


def use_sandbox(sandbox: Sandbox) -> None:
    for name in [name for name in os.environ if name.startswith("GPUDECK_PROMETHEUS_")]:
        del os.environ[name]
    use_cluster(sandbox.api.kubeconfig, "", sandbox.prometheus.url)
    os.environ["GPUDECK_SANDBOX"] = "1"
    os.environ.setdefault("GPUDECK_METRICS_POLL_SECONDS", "3")


def serve(supervisor: Supervisor, port: int) -> None:
    from cluster.models import Source
    from sandbox import examples
    from teams import sign_in

    report("Starting the dashboard")
    url = f"http://{loopback.HOST}:{port}"
    os.environ["GPUDECK_LOCAL_URL"] = url
    since = datetime.now(UTC)
    web, watcher, worker, beat = children = dashboard_processes(port)
    try:
        # The first two decide when we are ready, and the others work on what was listed.
        supervisor.start(web, watcher)
        supervisor.wait_until(lambda: loopback.answers(f"{url}/health"), "the web server")
        report("Listing the cluster")
        supervisor.wait_until(
            lambda: Source.objects.are_listed(since), "the first listing", FIRST_LISTING_SECONDS
        )
        supervisor.start(worker, beat)
        wants_examples = os.getenv("GPUDECK_SANDBOX_EXAMPLES") != "0"
        if settings.SANDBOX_BANNER and wants_examples and not settings.READ_ONLY:
            examples.create()
        print(f"Ready: {settings.PUBLIC_URL or url}{sign_in.start_path()}", flush=True)
        connections.close_all()
        supervisor.keep_running()
    finally:
        # Before Redis and the sandbox go, which they would complain about.
        supervisor.stop(*children)


def dashboard_processes(port: int) -> list[Child]:
    # Otherwise glibc gives each thread a heap, which stays as large as its largest task made it.
    os.environ.setdefault("MALLOC_ARENA_MAX", "1")
    os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(2**20))  # or it would keep large buffers
    return [
        Child.python("The web server", "dashboard", "web", f"--port={port}"),
        Child.python("The watcher", "dashboard", "watch"),
        Child.python("The Celery worker", "dashboard", "worker"),
        Child.python("Celery beat", "dashboard", "beat"),
    ]


def port_number(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise ArgumentTypeError("must be a number from 0 to 65535")
    return int(text)


def http_url(text: str) -> str:
    if not text.lower().startswith(("http://", "https://")):
        raise ArgumentTypeError("must start with http:// or https://")
    return text


def report(progress: str) -> None:
    print(progress, file=sys.stderr, flush=True)
