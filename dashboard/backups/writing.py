import gzip
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from io import BytesIO
from pathlib import Path
from typing import IO, NamedTuple

import msgspec
from django.contrib.sessions.models import Session
from django.core.files.storage import default_storage
from django.db import connection, transaction

from dashboard.backups import layout
from jobs.models import LogPart


class Written(NamedTuple):
    rows: int
    files: int
    missing_files: int


def write(output: IO[bytes], *, with_logs: bool) -> Written:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # To disk first, so that a slow reader of the output holds no transaction open.
        with _one_moment():
            manifest = _spool_tables(folder)
            saved = LogPart.objects.exclude(file="").values_list("file", flat=True)
            files = list(saved) if with_logs else []
        with (
            gzip.GzipFile("", "wb", compresslevel=3, fileobj=output) as packed,
            tarfile.open(fileobj=packed, mode="w|") as archive,
        ):
            text = msgspec.json.encode(manifest)
            _add(archive, layout.MANIFEST, BytesIO(text), len(text))
            found = sum(_add_saved_log(archive, file) for file in files)
            for table in manifest.rows:
                archive.add(folder / table, layout.TABLES + table)
    return Written(sum(manifest.rows.values()), found, len(files) - found)


@contextmanager
def _one_moment() -> Iterator[None]:
    """Reads see the database as it was at the start, and hold up no writer."""
    is_sqlite = connection.vendor == "sqlite"
    connection.ensure_connection()
    if is_sqlite:
        connection.transaction_mode = "DEFERRED"  # type: ignore[attr-defined]
    with transaction.atomic(), connection.cursor() as cursor:
        if not is_sqlite:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        yield


def _spool_tables(folder: Path) -> layout.Manifest:
    manifest = layout.Manifest(version("gpudeck"), layout.key_mark(), {}, {})
    for table, model in layout.tables().items():
        manifest.columns[table], manifest.rows[table] = list(layout.fields_of(model)), 0
        rows = layout.stored_rows(model)
        if model is Session:  # its key is its cookie, and would sign in whoever reads the backup
            rows = rows.none()
        with (folder / table).open("wb") as spool:
            for row in rows.iterator(layout.BATCH_SIZE):
                spool.write(layout.encode(row))
                manifest.rows[table] += 1
    return manifest


def _add_saved_log(archive: tarfile.TarFile, name: str) -> bool:
    try:
        file = default_storage.open(name)
    except FileNotFoundError:
        return False
    with file:
        _add(archive, layout.FILES + name, file, file.size)
    return True


def _add(archive: tarfile.TarFile, name: str, content: IO[bytes], size: int) -> None:
    member = tarfile.TarInfo(name)
    member.size = size
    archive.addfile(member, content)
