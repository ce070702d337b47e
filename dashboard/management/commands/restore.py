import os
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, call_command
from django.db import Error as DatabaseError

from core.errors import Refusal
from dashboard import data_folder
from dashboard.backups import layout, restoring
from launcher.errors import LaunchError


class Command(BaseCommand):
    help = "Restores a backup, whichever kind of database it came from."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("file", help="a backup, or - for standard input")
        add("--replace", action="store_true", help="lose what the database holds now")
        add("--other-cluster", action="store_true", help="let it mirror a new cluster")

    def handle(
        self, *args: Any, file: str, replace: bool, other_cluster: bool, **options: Any
    ) -> None:
        os.umask(0o077)
        try:
            with (
                data_folder.claim(settings.DATA_DIR),
                sys.stdin.buffer if file == "-" else Path(file).open("rb") as source,
            ):
                call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
                manifest = restoring.restore(source, replace=replace, other_cluster=other_cluster)
        except (Refusal, LaunchError, OSError, DatabaseError) as error:
            raise CommandError(f"{str(error).rstrip('.')}. No row was changed.") from error
        self.stdout.write(f"Restored {sum(manifest.rows.values()):,} rows, and checked each.")
        if manifest.key_mark != layout.key_mark():
            self.stdout.write(
                "The backup was made with another secret key. Invitations and chat "
                "destinations work only with that one: set GPUDECK_SECRET_KEY to it."
            )
