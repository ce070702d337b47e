"""Builds a fleet on a real API server, starts `gpudeck up` on it, and prints the speed table."""

import argparse
import multiprocessing
import os
import resource
import signal
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import django

from benchmarks.groups import ELSEWHERE, GROUPS
from tests.support.postgres import postgres

TINY = 10


def main() -> None:
    options = parse()
    options.output.write_text("")
    settings = [options]
    if options.all:
        groups = [name for name in options.groups if name in ELSEWHERE]
        settings += [
            argparse.Namespace(**vars(options) | changes)
            for changes in (
                {"postgresql": True, "groups": groups},
                {"nodes": TINY, "groups": ["routes"]},
                {"nodes": TINY, "groups": ["routes"], "postgresql": True},
            )
        ]
    # Django's settings name one database for the life of a process.
    runs = [multiprocessing.get_context("fork").Process(target=run, args=[s]) for s in settings]
    for each in runs:
        each.start()
        each.join()
    print(f"\nThe full table is in {options.output}")
    sys.exit(any(each.exitcode for each in runs))


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("groups", nargs="*", metavar="GROUP", help=f"by default all of: {' '.join(GROUPS)}")
    add("--seed", type=int, default=1)
    add("--nodes", type=int, default=1000, help="1000 is the reference fleet")
    add("--shared", type=Path, metavar="FOLDER", help="install every CRD under its crds/")
    add("--cache", type=Path, metavar="FOLDER", help="keep the built cluster for later runs")
    add("--output", type=Path, metavar="FILE", default=Path("benchmarks.md"), help="all rows")
    where = parser.add_mutually_exclusive_group().add_argument
    where("--postgresql", action="store_true", help="in place of SQLite")
    where("--all", action="store_true", help="go on to PostgreSQL, and to a tiny fleet on both")
    add("--minutes", type=float, default=10, help="how long the browser's tabs stay open")
    add("--match", default="", metavar="REGEX", help="time only these routes")
    add("--cpu", action="store_true", help="time requests by the web server's CPU time")
    add("--stay", action="store_true", help="keep serving afterwards, to look around")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(unknown)}")
    if options.nodes < TINY:
        parser.error(f"the smallest fleet has {TINY} nodes")
    if options.shared and not (options.shared / "crds").is_dir():
        parser.error(f"{options.shared} has no folder crds")
    options.groups = [name for name in GROUPS if name in (options.groups or GROUPS)]
    return options


def run(options: argparse.Namespace) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that all is cleared away
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with ExitStack() as cleanup:
        os.environ |= {
            "GPUDECK_DATA_DIR": cleanup.enter_context(tempfile.TemporaryDirectory()),
            "DJANGO_SETTINGS_MODULE": "dashboard.settings",
            "DJANGO_ALLOW_ASYNC_UNSAFE": "1",  # Playwright's sync API keeps an event loop running
        }
        server = cleanup.enter_context(postgres()) if options.postgresql else None
        os.environ["DATABASE_URL"] = server.url if server else ""
        django.setup()
        from benchmarks.running import measure

        sys.exit(not measure(options, server))


if __name__ == "__main__":
    main()
