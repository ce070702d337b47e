"""Takes out of a spec what looks like a secret, in commands and files as well as in variables."""

import re
from typing import Any

from jobs.policy.masking import MASK, SECRET_NAME, masked

# NAME=value, name: value and --name value. The value is only looked at, as it may hold another.
SETTING = re.compile(
    r"""(?<![\w.-]) (?P<name> (?P<flag>--?)?+ [\w.-]++ ) ["']?
    (?: [ \t]*+ [=:] [ \t]*+ | (?(flag) [ \t]++ | (?!)) )
    (?= (?:Bearer[ ]|Basic[ ])?
        (?P<value> "[^"\n]{1,4000}+" | '[^'\n]{1,4000}+' | [^\s"',;&|]{1,4000}+ ) )""",
    re.VERBOSE,
)
# Another option, a variable, a path, a small number or a switch
NO_SECRET = re.compile(r"""["']?(--\w|\$|\.?/|(\d{1,3}|true|false|none)["']?$)""", re.IGNORECASE)
KNOWN_TOKEN = re.compile(
    r"(?<![\w-])(?:(?:hf|gh[opsu]|github_pat)_\w{20,}|(?:sk|glpat|xox[abp])-[\w-]{20,}"
    r"|A[KS]IA[A-Z0-9]{16}|eyJ[\w-]{10,}\.[\w.-]+)|(?<=login )[0-9a-f]{40}"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?s:.*)"
)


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
    return _scrub_text(node) if isinstance(node, str) and key != "image" else node


def _is_value_of(option: Any, item: Any) -> bool:
    return bool(re.fullmatch(r"-[\w.-]+", str(option))) and _is_secret(option, str(item))


def _is_secret(name: str, value: str) -> bool:
    return bool(SECRET_NAME.search(name)) and not NO_SECRET.match(value)


def _scrub_text(text: str) -> str:
    text, kept, end = KNOWN_TOKEN.sub(MASK, text), [], 0
    for found in SETTING.finditer(text):
        if found.start("value") >= end and _is_secret(found["name"], found["value"]):
            kept.append(text[end : found.start("value")])
            end = found.end("value")
    return MASK.join([*kept, text[end:]])
