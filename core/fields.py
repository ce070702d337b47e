import json
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import msgspec
from django.db import models

S = TypeVar("S", bound=msgspec.Struct)


class StructField(models.Field, Generic[S]):
    """Typed facts that are read together and never searched, stored as JSON text."""

    def __init__(self, struct: type[S], **options: Any) -> None:
        self.struct = struct
        self.decoder = msgspec.json.Decoder(struct)
        super().__init__(**options)

    if TYPE_CHECKING:

        def __get__(self, instance: Any, owner: Any) -> S: ...  # type: ignore[override]

    def deconstruct(self) -> Any:
        name, path, _, options = super().deconstruct()
        return name, path, [self.struct], options

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, *_: object) -> S | None:
        return None if value is None else self.decoder.decode(value)

    def to_python(self, value: Any) -> S | None:
        return self.decoder.decode(value) if isinstance(value, str) else value

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else msgspec.json.encode(value).decode()

    def value_to_string(self, obj: models.Model) -> str:
        return self.get_prep_value(self.value_from_object(obj)) or "null"


class DocumentField(models.JSONField):
    """JSON that people wrote or will read. PostgreSQL's own type would reorder its keys."""

    def db_type(self, connection: Any) -> str:
        return "text"

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> str:
        return json.dumps(value)
