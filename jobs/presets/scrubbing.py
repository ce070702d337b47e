"""Takes out of a spec what looks like a secret, in commands and files as well as in variables."""

import re
from typing import Any

from jobs.policy.masking import MASK, SECRET_NAME, SETTING, is_secret, masked, without_values


def scrubbed(spec: dict[str, Any]) -> dict[str, Any]:
    return _scrub(masked(spec))


def _scrub(node: Any, key: str = "") -> Any:
    if isinstance(node, dict):
        is_free = key == "annotations"
        return {
            name: MASK if is_free and SECRET_NAME.search(name) else _scrub(value, name)
            for name, value in node.items()
        }
    if isinstance(node, list):  # in a list of arguments, a value follows its option
        return [
            MASK if _is_value_of(before, item) else _scrub(item)
            for before, item in zip([None, *node], node, strict=False)
        ]
    return without_values(SETTING, node) if isinstance(node, str) and key != "image" else node


def _is_value_of(option: Any, item: Any) -> bool:
    return bool(re.fullmatch(r"-[\w.-]+", str(option))) and is_secret(option, str(item))
