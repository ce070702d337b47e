import sys
import tempfile
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import Error as DatabaseError

from dashboard.backups import writing
from dashboard.monitoring.health import is_migrated


class Command(BaseCommand):
    help = "Writes the database and the saved logs to a file. GPUDeck may be running."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", help="a new file, or - for standard output")
        parser.add_argument("--without-logs", action="store_true", help="only the database")

    def handle(self, *args: Any, file: str, without_logs: bool, **options: Any) -> None:
        try:
            if not is_migrated():
                raise CommandError(
                    "This is not this version's database. Check --data-dir and DATABASE_URL."
                )
            if file == "-":
                written = writing.write(sys.stdout.buffer, with_logs=not without_logs)
            else:
                written = write_file(Path(file), with_logs=not without_logs)
        except (OSError, DatabaseError) as error:
            raise CommandError(f"No backup was made: {error}") from error
        print(f"Backed up {written.rows:,} rows and {written.files:,} log files.", file=sys.stderr)
        if written.missing_files:
            print(f"{written.missing_files:,} log files were not in the storage.", file=sys.stderr)


def write_file(path: Path, *, with_logs: bool) -> writing.Written:
    """It gets its name only once it is whole, and only its owner can read it."""
    if path.exists():
        raise CommandError(f"{path} exists. Choose another name.")
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.touch(mode=0o600)
        with draft.open("wb") as output:
            written = writing.write(output, with_logs=with_logs)
        draft.rename(path)
    return written
