from collections import defaultdict
from collections.abc import Container
from typing import Any

import pydantic
from pydantic_core import ErrorDetails

REWORDED = {"missing": "This is required.", "extra_forbidden": "There is no such field."}


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("Give a number.")
    return value


NOT_BOOLEAN = pydantic.BeforeValidator(_not_boolean)  # or true would pass for 1


def problems_by_field(
    error: pydantic.ValidationError, nested: Container[str] = ()
) -> dict[str, list[str]]:
    """Sentences keyed by the input's own field names. The key "" means the input as a whole.

    `nested` holds dotted names, such as `ps.cpu`, that count as fields of their own.
    """
    problems = defaultdict(list)
    for found in error.errors():
        path = [f"entry {step + 1}" if isinstance(step, int) else step for step in found["loc"]]
        depth = next((n for n in range(len(path), 1, -1) if ".".join(path[:n]) in nested), 1)
        problems[".".join(path[:depth])].append(_sentence(found, path[depth:]))
    return dict(problems)


def _sentence(found: ErrorDetails, within: list[str]) -> str:
    text = REWORDED.get(found["type"]) or found["msg"].removeprefix("Value error, ")
    if not text.endswith((".", "?")):
        text += "."
    # A message that quotes its value needs no more saying which entry it means.
    return f"{', '.join(within)}: {text}" if within and not text.startswith("“") else text
