"""A backup is a gzipped tar, the same for every database: a manifest, saved logs, then tables.

A table has one JSON array a line, in the order of the manifest's columns.
"""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
from django.apps import apps
from django.db.models import ExpressionWrapper, F, Field, Model, QuerySet, TextField
from django.utils.crypto import salted_hmac

MANIFEST, FILES, TABLES = "manifest.json", "files/", "tables/"
BATCH_SIZE = 500


class Manifest(msgspec.Struct):
    version: str
    key_mark: str
    columns: dict[str, list[str]]
    rows: dict[str, int]


def tables() -> dict[str, type[Model]]:
    return {model._meta.db_table: model for model in apps.get_models(include_auto_created=True)}


def fields_of(model: type[Model]) -> dict[str, "Field[Any, Any]"]:
    """Text is taken as it is stored, so what is encrypted stays so."""
    return {
        field.attname: TextField() if field.get_internal_type() == "TextField" else field
        for field in model._meta.concrete_fields
    }


def key_mark() -> str:
    """Tells secret keys apart, and gives none away."""
    return salted_hmac("backup", "", algorithm="sha256").hexdigest()[:16]


def stored_rows(model: type[Model]) -> QuerySet[Any]:
    columns = (
        ExpressionWrapper(F(name), field) if isinstance(field, TextField) else F(name)
        for name, field in fields_of(model).items()
    )
    return model._base_manager.order_by().values_list(*columns)


def encode(row: Sequence[Any]) -> bytes:
    return json.dumps(row, default=str).encode() + b"\n"  # Django's encoder drops microseconds


def decode(fields: Iterable["Field[Any, Any]"], line: bytes) -> tuple[Any, ...]:
    values = zip(fields, json.loads(line), strict=True)
    return tuple(None if value is None else field.to_python(value) for field, value in values)
