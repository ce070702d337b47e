from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models, transaction

M = TypeVar("M", bound=models.Model)

NEED_NO_PREPARING = (models.TextField, models.BooleanField, models.IntegerField)


def upsert(model: type[M], rows: Sequence[M], fields: Sequence[str] | None = None) -> None:
    """Inserts rows, or overwrites `fields` (by default all) where the primary key is taken.

    `bulk_create` does the same at a third of the speed, since it builds SQL for every value.
    """
    connection, meta = connections[DEFAULT_DB_ALIAS], model._meta
    columns = {connection.ops.quote_name(str(f.column)): f for f in meta.concrete_fields}
    key = next(name for name, field in columns.items() if field.primary_key)
    updates = ", ".join(
        f"{name} = excluded.{name}"
        for name, field in columns.items()
        if (field.name in fields if fields is not None else name != key)
    )
    statement = (
        f"INSERT INTO {connection.ops.quote_name(meta.db_table)} ({', '.join(columns)}) "
        f"VALUES ({', '.join(['%s'] * len(columns))}) "
        f"ON CONFLICT ({key}) DO {f'UPDATE SET {updates}' if updates else 'NOTHING'}"
    )
    values = list(zip(*(_column(field, rows) for field in columns.values()), strict=True))
    with transaction.atomic(savepoint=False), connection.cursor() as cursor:
        cursor.executemany(statement, values)
    for row in rows:
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def _column(field: "models.Field[Any, Any]", rows: Sequence[models.Model]) -> Iterable[Any]:
    values = map(attrgetter(field.attname), rows)
    if type(field) in NEED_NO_PREPARING:
        return values
    connection = connections[DEFAULT_DB_ALIAS]
    return [
        value if value is None else field.get_db_prep_save(value, connection) for value in values
    ]
