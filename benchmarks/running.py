"""Measures one fleet on one database."""

import os
import sys
import time
from argparse import Namespace
from contextlib import ExitStack
from importlib import import_module

from django.conf import settings
from django.db import connection

from benchmarks import totals
from benchmarks.bench import ADMIN, Bench
from benchmarks.cluster import serving
from benchmarks.fleet import Fleet
from benchmarks.furnishing import furnish
from benchmarks.groups import BESIDE_THE_BROWSER
from benchmarks.report import Report
from teams.models import User
from tests.support.postgres import Postgres
from tests.support.stack import running

# One user stands for a thousand here.
UNLIMITED = {"GPUDECK_REQUESTS_PER_MINUTE": "1000000", "GPUDECK_SOCKETS_PER_USER": "1000000"}


def measure(options: Namespace, postgres: Postgres | None) -> bool:
    """Returns whether all could be measured. A missed target is a result, not a failure."""
    fleet = Fleet(options.seed, options.nodes)
    crds = "every upstream CRD" if options.shared else "one minimal CRD"
    title = f"{options.nodes:,} nodes, seed {options.seed}, {connection.display_name}, {crds}"
    report = Report(options.output, title + (", requests in CPU time" if options.cpu else ""))
    pending = list(options.groups)

    def run(names: list[str]) -> None:
        for name in names:
            if name in pending:
                pending.remove(name)
                with report.group(name):
                    report.add(import_module(f"benchmarks.rows.{name}").measure(bench))

    with ExitStack() as cleanup:
        cluster = cleanup.enter_context(serving(fleet, options.cache, options.shared))
        os.environ["GPUDECK_PROMETHEUS_URL"] = cluster.prometheus
        starting = running(settings.DATA_DIR, "--kubeconfig", cluster.kubeconfig, pace=UNLIMITED)
        stack = cleanup.enter_context(starting)
        cleanup.enter_context(stack.attached())
        cleanup.callback(connection.close)
        bench = Bench(
            options, fleet, cluster, stack, postgres, time.time(), lambda: run(BESIDE_THE_BROWSER)
        )
        with report.group("start"):
            User.objects.create_superuser(ADMIN)
            report.add([totals.check(bench, "at the start")])
            run(["mirror"])
            if pending or options.stay:
                furnish(bench)
        if "start" not in report.failures:
            run(options.groups)
        report.finish()
        if options.stay:
            print(f"Ready: {stack.ready_url}", file=sys.stderr)
            stack.process.wait()
    return not report.failures
