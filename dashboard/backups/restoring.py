"""Restores in one transaction, and reads every row back before it commits."""

import gzip
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

import msgspec
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management.color import no_style
from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.models import Model

from cluster.models import Identity
from core import election, nul
from core.errors import Refusal
from dashboard.backups import layout
from dashboard.backups.layout import BATCH_SIZE
from jobs.models import Job
from teams.models import User

DAMAGE = (EOFError, gzip.BadGzipFile, tarfile.TarError, zlib.error, ValueError)


def restore(source: IO[bytes], *, replace: bool, other_cluster: bool) -> layout.Manifest:
    try:
        with transaction.atomic(), gzip.GzipFile(fileobj=source, mode="rb") as unpacked:
            _claim_database(replace)
            manifest = _load(_members(unpacked))
            unpacked.read()  # gzip's checksum comes last
            if other_cluster:
                Identity.objects.all().delete()
    except DAMAGE as error:
        raise Refusal(f"This is not a whole GPUDeck backup: {error}.") from error
    return manifest


def _claim_database(replace: bool) -> None:
    if connection.vendor == "postgresql":
        _run(["SET LOCAL idle_in_transaction_session_timeout = 0"])
        if not election.keep_out_leaders():
            raise Refusal("A watcher or a beat is using this database. Stop them and the workers.")
    if not replace and (User.objects.exists() or Job.objects.exists()):
        raise Refusal("This database has users or jobs. Give --replace to lose them.")


def _members(unpacked: gzip.GzipFile) -> Iterator[tuple[str, IO[bytes]]]:
    with tarfile.open(fileobj=unpacked, mode="r|") as archive:
        for member in archive:
            if content := archive.extractfile(member):
                yield member.name, content


def _load(members: Iterator[tuple[str, IO[bytes]]]) -> layout.Manifest:
    tables, manifest = layout.tables(), _read_manifest(members)
    loaded: dict[str, int] = {}
    for name, content in members:
        if name.startswith(layout.FILES):
            _save_log(name.removeprefix(layout.FILES), content)
        elif (table := name.removeprefix(layout.TABLES)) in tables:
            if not loaded:  # only now, since it locks out the web processes
                _run(connection.ops.sql_flush(no_style(), list(tables)))
            loaded[table] = _load_table(tables[table], content)
    if loaded != manifest.rows:
        raise ValueError("it has other rows than its manifest counts")
    _run(connection.ops.sequence_reset_sql(no_style(), list(tables.values())))
    return manifest


def _read_manifest(members: Iterator[tuple[str, IO[bytes]]]) -> layout.Manifest:
    name, content = next(members, ("", None))
    if not content or name != layout.MANIFEST:
        raise ValueError("it has no manifest")
    manifest = msgspec.json.decode(content.read(), type=layout.Manifest)
    if manifest.columns != {name: list(layout.fields_of(m)) for name, m in layout.tables().items()}:
        raise Refusal(
            f"GPUDeck {manifest.version} made this backup, and has other tables. "
            "Restore it with that version, then upgrade."
        )
    return manifest


def _save_log(name: str, content: IO[bytes]) -> None:
    with tempfile.TemporaryFile() as whole:  # so that a cut backup overwrites no log with half
        shutil.copyfileobj(content, whole)
        default_storage.save(name, File(whole))


def _load_table(model: type[Model], content: IO[bytes]) -> int:
    """Returns how many rows the table then has."""
    is_strict = connection.vendor == "postgresql"
    lines = map(nul.replaced_in_json, content) if is_strict else iter(content)
    fields, stored = layout.fields_of(model), layout.stored_rows(model)
    key = list(fields).index(model._meta.pk.attname)
    while rows := [layout.decode(fields.values(), each) for each in islice(lines, BATCH_SIZE)]:
        _insert(model, rows)
        found = {row[key]: row for row in stored.filter(pk__in=[row[key] for row in rows])}
        for row in rows:
            if found.get(row[key]) != row:
                raise Refusal(f"Row {row[key]} of {model._meta.db_table} reads back changed.")
    return stored.count()


def _insert(model: type[Model], rows: list[tuple[Any, ...]]) -> None:
    """Past the model, which would stamp new times and encrypt again."""
    database, fields = connections[DEFAULT_DB_ALIAS], layout.fields_of(model).values()
    quote = database.ops.quote_name
    columns = ", ".join(quote(str(field.column)) for field in model._meta.concrete_fields)
    places = ", ".join(["%s"] * len(fields))
    values = [
        [field.get_db_prep_save(value, database) for field, value in zip(fields, row, strict=True)]
        for row in rows
    ]
    with database.cursor() as cursor:
        table = quote(model._meta.db_table)
        cursor.executemany(f"INSERT INTO {table} ({columns}) VALUES ({places})", values)


def _run(statements: list[str]) -> None:
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
