"""Versions side by side. A tag whose values are all numbers is a metric."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

NUMBER = re.compile(r"[-+]?([0-9]{1,18}(\.[0-9]{0,24})?|\.[0-9]{1,24})(e[-+]?[0-9]{1,3})?", re.I)


class Cell(NamedTuple):
    text: str | None  # None if the version lacks the tag
    change: Decimal | None = None  # from the first version


class Line(NamedTuple):
    key: str
    cells: list[Cell]
    is_metric: bool

    @property
    def differs(self) -> bool:
        return len({cell.text for cell in self.cells}) > 1


def compare(tag_sets: Sequence[dict[str, str]]) -> list[Line]:
    """Lines that differ come first."""
    keys = sorted({key for tags in tag_sets for key in tags})
    lines = (_line(key, [tags.get(key) for tags in tag_sets]) for key in keys)
    return sorted(lines, key=lambda line: not line.differs)


def _line(key: str, texts: list[str | None]) -> Line:
    if not all(text is None or NUMBER.fullmatch(text.strip()) for text in texts):
        return Line(key, [Cell(text) for text in texts], is_metric=False)
    first = texts[0]
    changes = (Decimal(text) - Decimal(first) if text and first else None for text in texts)
    return Line(key, list(map(Cell, texts, changes)), is_metric=True)
