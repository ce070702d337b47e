from collections.abc import Collection
from enum import StrEnum
from typing import NamedTuple

MOST_NAMED = 8


class Grade(StrEnum):
    OK = "ok"
    NOTE = "note"  # GPUDeck works, and could do more
    FAIL = "FAIL"


class Finding(NamedTuple):
    grade: Grade
    text: str
    fix: str = ""


def some_of(names: Collection[str]) -> str:
    rest = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    return ", ".join(sorted(names)[:MOST_NAMED]) + rest
