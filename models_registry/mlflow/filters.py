"""Reads the `filter` and `order_by` of a search."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from core.errors import Refusal

MOST_COMPARISONS = 100

# MLflow takes what is between the quotes as it stands, escapes included.
TEXT = r"""'(?:[^'\\]|\\.|'')*+'|"(?:[^"\\]|\\.|"")*+\""""
COMPARISON = re.compile(
    rf"""\s*+ (?:(?P<entity>\w++)\.)? (?P<key>[\w.]++|`[^`]++`|{TEXT})
         \s*+ (?P<operator>[<>!]?=|[<>]|I?LIKE\b|(?:NOT\s++)?IN\b)
         \s*+ (?P<value>{TEXT}|-?[0-9]{{1,18}}\b|\(\s*+(?:(?:{TEXT})\s*+(?:,\s*+|(?=\))))++\))
         \s*+ (?:AND\b(?=\s*+\S)|\Z)""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
ORDER = re.compile(r"\s*(?:attribute\.)?`?(\w+)`?(?:\s+(ASC|DESC))?\s*", re.IGNORECASE)

Value = str | int | tuple[str, ...]
OPERATORS = {
    str: ("=", "!=", "LIKE", "ILIKE"),
    int: ("=", "!=", "<", "<=", ">", ">="),
    tuple: ("IN", "NOT IN"),
}
TAKES = {str: "text in quotes", int: "a whole number", tuple: "a list such as ('a', 'b')"}


class Comparison(NamedTuple):
    is_tag: bool
    key: str
    operator: str
    value: Value


class Attribute(NamedTuple):
    field: str
    takes: tuple[type, ...]


def parse(text: str, attributes: Mapping[str, Attribute]) -> list[Comparison]:
    comparisons: list[Comparison] = []
    rest = text.strip()
    while rest:
        if not (found := COMPARISON.match(rest)):
            raise Refusal(
                f"The filter is malformed from “{rest.strip():.100}” on. Write comparisons "
                "such as name LIKE 'bert%' or tags.task = 'ner', joined by AND."
            )
        if len(comparisons) == MOST_COMPARISONS:
            raise Refusal(f"A filter may have {MOST_COMPARISONS} comparisons at most.")
        comparisons.append(_comparison(found, attributes))
        rest = rest[found.end() :]
    return comparisons


def _comparison(found: re.Match[str], attributes: Mapping[str, Attribute]) -> Comparison:
    entity, key = found["entity"] or "attribute", found["key"]
    key = key[1:-1] if key[0] in "`'\"" else key
    is_tag = entity in ("tag", "tags")
    if not is_tag and (entity != "attribute" or key not in attributes):
        raise Refusal(
            f"A filter cannot compare “{found[0][: found.end('key')].strip():.100}”, "
            f"only {', '.join(attributes)} and tags.KEY."
        )
    operator, value = " ".join(found["operator"].upper().split()), _value(found["value"])
    takes = (str,) if is_tag else attributes[key].takes
    if int in takes and isinstance(value, str) and re.fullmatch("[0-9]{1,18}", value):
        value = int(value)
    if type(value) not in takes or operator not in OPERATORS[type(value)]:
        ways = (f"{TAKES[each]} by {' '.join(OPERATORS[each])}" for each in takes)
        raise Refusal(f"A filter compares “{key:.100}” with {', or with '.join(ways)}.")
    return Comparison(is_tag, key, operator, value)


def _value(text: str) -> Value:
    if text[0] == "(":
        return tuple(item[1:-1] for item in re.findall(TEXT, text, re.DOTALL))
    return text[1:-1] if text[0] in "'\"" else int(text)


def ordering(clauses: Iterable[str], fields: Mapping[str, str]) -> Iterator[str]:
    """As Django's `order_by` takes it."""
    seen = set()
    for clause in clauses:
        found = ORDER.fullmatch(clause)
        if not found or found[1] not in fields:
            raise Refusal(
                f"Cannot order by “{clause:.100}”. Give one of {', '.join(fields)}, "
                "and then ASC or DESC."
            )
        if (field := fields[found[1]]) in seen:
            raise Refusal(f"order_by has {found[1]} twice.")
        seen.add(field)
        yield f"-{field}" if (found[2] or "").upper() == "DESC" else field
