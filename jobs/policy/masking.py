"""Hides what looks like a secret from everyone but the job's owner."""

import re
from typing import Any

from cluster.objects import LAST_APPLIED

MASK = "••••••"
SECRET_NAME = re.compile(
    r"secret|passw|passphrase|credential|private|token(?!s|i[sz])|auth(?!or)|cookie|signature"
    r"|(^|[^a-z])(key|pass|pwd|pat|dsn|sas)($|[^a-z])|(api|access)key|connection_?string|webhook"
    r"|authori[sz]ation",
    re.IGNORECASE,
)
# Where names map straight to values, in specs, in operators' objects and in ConfigMaps
VARIABLE_MAPS = {"envs", "jobEnvs", "envVars", "sparkConf", "hadoopConf", "data"}
# Whole documents inside a string, which may repeat the variables
EMBEDDED = {LAST_APPLIED, "runtimeEnvYAML"}
URL_LOGIN = re.compile(r"(?<=://)[^/\s@]{1,2000}(?=@)")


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
        return MASK if key in EMBEDDED else URL_LOGIN.sub(MASK, node)
    if not isinstance(node, dict):
        return node
    copy = {name: masked(value, name) for name, value in node.items()}
    if "value" in node and SECRET_NAME.search(str(node.get("name", ""))):
        copy["value"] = MASK
    if key in VARIABLE_MAPS:
        copy |= {
            n: MASK for n, v in node.items() if SECRET_NAME.search(n) and not isinstance(v, dict)
        }
    return copy
