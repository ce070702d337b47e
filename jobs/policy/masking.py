"""Hides what looks like a secret from everyone but the job's owner."""

import re
from typing import Any

from cluster.objects import LAST_APPLIED

MASK = "••••••"
SECRET_NAME = re.compile(
    r"secret|passw|passphrase|credential|private|token(?!s|i[sz])|auth(?!or)|cookie|signature"
    r"|(^|[^a-z])(key|pass|pwd|pat|dsn|sas)($|[^a-z])|(api|access)key|connection_?string|webhook"
    r"|authori[sz]ation|\.netrc|\.pgpass",
    re.IGNORECASE,
)
# Where names map straight to values, in specs, in operators' objects and in ConfigMaps
VARIABLE_MAPS = {"envs", "jobEnvs", "envVars", "sparkConf", "hadoopConf", "configFiles", "data"}
# Whole documents inside a string, which may repeat the variables
EMBEDDED = {LAST_APPLIED, "runtimeEnvYAML"}
URL_LOGIN = re.compile(r"(?<=://)[^/\s@]{1,2000}(?=@)")
# A variable as a shell sets it. Options are left alone: too many are like `--pad-token`.
ASSIGNMENT = re.compile(
    r"""(?<![\w.-]) (?P<name> [A-Z][A-Z0-9_]*+ ) =
    (?= (?P<value> "[^"\n]{1,4000}+" | '[^'\n]{1,4000}+' | [^\s"';&|]{1,4000}+ ) )""",
    re.VERBOSE,
)
# NAME=value, name: value and --name value. The value is only looked at, as it may hold another.
SETTING = re.compile(
    r"""(?<![\w.-]) (?P<name> (?P<flag>--?)?+ [\w.-]++ ) ["']?
    (?: [ \t]*+ [=:] [ \t]*+ | (?(flag) [ \t]++ | (?!)) )
    (?= (?:Bearer[ ]|Basic[ ])?
        (?P<value> "[^"\n]{1,4000}+" | '[^'\n]{1,4000}+' | [^\s"',;&|]{1,4000}+ ) )""",
    re.VERBOSE,
)
# A file's line, whose value may have spaces, or be one of YAML's blocks
LINE = re.compile(
    r"""^ (?P<indent> [ \t]*+ ) (?P<name> [\w.-]++ ) [ \t]*+ [=:] [ \t]*+
    (?P<value> [|>][-+]? (?: \r?\n (?P=indent) [ \t] [^\r\n]*+ )++ | [^\s"'{\[] [^\r\n]*+ )""",
    re.VERBOSE | re.MULTILINE,
)
VOCABULARY = re.compile(r"(?<![a-z])(pad|eos|bos|unk|sep|cls|mask)[_-]token", re.IGNORECASE)
# Another option, a variable, a path, a small number or a switch
NO_SECRET = re.compile(r"""["']?(--\w|\$|\.?/|(\d{1,3}|true|false|none)["']?$)""", re.IGNORECASE)
KNOWN_TOKEN = re.compile(
    r"(?<![\w-])(?:(?:hf|gh[opsu]|github_pat)_\w{20,}|(?:sk|glpat|xox[abp])-[\w-]{20,}"
    r"|A[KS]IA[A-Z0-9]{16}|eyJ[\w-]{10,}\.[\w.-]+)|(?<=login )[0-9a-f]{40}"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?s:.*)"
)


def without_values(pattern: re.Pattern[str], text: str) -> str:
    """Masks the `value` of each match whose `name` looks secret."""
    kept, end = [], 0
    for found in pattern.finditer(text):
        if found.start("value") >= end and is_secret(found["name"], found["value"]):
            kept.append(text[end : found.start("value")])
            end = found.end("value")
    return MASK.join([*kept, text[end:]])


def is_secret(name: str, value: str) -> bool:
    return bool(SECRET_NAME.search(name)) and not (
        VOCABULARY.search(name) or NO_SECRET.match(value)
    )


def has_mask(node: Any) -> bool:
    if isinstance(node, str):
        return MASK in node
    parts = node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    return any(map(has_mask, parts))


def masked(node: Any, key: str = "") -> Any:
    """A copy of a spec or a manifest."""
    if isinstance(node, list):
        return [masked(item) for item in node]
    if isinstance(node, str):
        return MASK if key in EMBEDDED else _masked_text(node)
    if not isinstance(node, dict):
        return node
    copy = {name: masked(value, name) for name, value in node.items()}
    if "value" in node:
        copy["value"] = _masked_contents(str(node.get("name", "")), copy["value"])
    if key in VARIABLE_MAPS:
        copy |= {n: _masked_contents(n, v) for n, v in copy.items() if not isinstance(v, dict)}
    return copy


def _masked_contents(name: str, contents: Any) -> Any:
    """Of a variable or a file."""
    if SECRET_NAME.search(name):
        return MASK
    is_text = isinstance(contents, str)
    return without_values(SETTING, without_values(LINE, contents)) if is_text else contents


def _masked_text(text: str) -> str:
    return without_values(ASSIGNMENT, KNOWN_TOKEN.sub(MASK, URL_LOGIN.sub(MASK, text)))
