"""PostgreSQL refuses the NUL character, which any pod can put in its last words.

So that it neither fails a query nor keeps an object out of the mirror, it becomes U+FFFD.
"""

import re
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.types.json import Jsonb, JsonbDumper
from psycopg.types.string import StrDumperUnknown

_ESCAPE = re.compile(rb"\\\\|(\\u0000)")


def replaced_in_json(text: bytes) -> bytes:
    if rb"\u0000" not in text:
        return text
    return _ESCAPE.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], text)


class _TextDumper(StrDumperUnknown):
    def dump(self, text: str) -> Buffer | None:
        return super().dump(text.replace("\0", "\ufffd"))


class _JsonDumper(JsonbDumper):
    def dump(self, value: Any) -> Buffer | None:
        return replaced_in_json(bytes(super().dump(value) or b""))


def replace_in_queries() -> None:
    psycopg.adapters.register_dumper(str, _TextDumper)
    psycopg.adapters.register_dumper(Jsonb, _JsonDumper)
