from collections import defaultdict

import pydantic
from pydantic_core import ErrorDetails

REWORDED = {"missing": "This is required.", "extra_forbidden": "There is no such field."}


def problems_by_field(error: pydantic.ValidationError) -> dict[str, list[str]]:
    """Sentences keyed by the input's own field names. The key "" means the input as a whole."""
    problems = defaultdict(list)
    for found in error.errors():
        problems[str(found["loc"][0]) if found["loc"] else ""].append(_sentence(found))
    return dict(problems)


def _sentence(found: ErrorDetails) -> str:
    text = REWORDED.get(found["type"]) or found["msg"].removeprefix("Value error, ")
    if not text.endswith((".", "?")):
        text += "."
    # Our own messages quote the value; pydantic's need to say which entry they mean.
    if len(found["loc"]) > 1 and found["type"] != "value_error":
        return f"{found['loc'][1]}: {text}"
    return text
