from collections.abc import Sequence
from typing import TypeVar

from django.db import models

M = TypeVar("M", bound=models.Model)


def upsert(model: type[M], rows: Sequence[M], fields: Sequence[str] = ()) -> None:
    """Inserts rows, or overwrites `fields` (by default all) where the primary key is taken."""
    key = model._meta.pk.name
    model._default_manager.bulk_create(
        rows,
        update_conflicts=True,
        unique_fields=[key],
        update_fields=fields or [f.name for f in model._meta.concrete_fields if f.name != key],
    )
