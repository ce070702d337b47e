"""Leaves of a submitted object what its author may decide. The rest is ours, or the server's."""

import math
import re
from typing import Any

from cluster.objects import LAST_APPLIED
from cluster.resources import JsonObject
from core.errors import Refusal
from jobs.policy import is_free_text

DEEPEST = 40

# Whose job it is, where it queues, and what controllers have noted on it
NOT_THE_AUTHORS = re.compile(
    r"gpudeck\.io/.*-(id|pod)|arena\.kubeflow\.org/(uid|username|console-user)"
    r"|(.*\.)?kueue\.x-k8s\.io/.*|(batch\.kubernetes\.io/)?(controller-uid|job-name)"
    rf"|batch\.kubernetes\.io/job-tracking|{re.escape(LAST_APPLIED)}"
)
SET_BY_SERVER = {
    *("uid", "resourceversion", "generation", "selflink", "managedfields", "namespace"),
    *("creationtimestamp", "deletiontimestamp", "deletiongraceperiodseconds"),
    *("ownerreferences", "finalizers"),
}
# Some operators read `Replicas` as `replicas`, and would run what we did not count.
COUNTED = {
    name.casefold(): name
    for name in (
        *("spec", "template", "metadata", "labels", "replicas", "containers", "initContainers"),
        *("resources", "requests", "limits", "env", "launcherResources", "gpus", "processingUnits"),
        "maxReplicas",
    )
}


def cleaned(body: JsonObject) -> JsonObject:
    """A copy that is plain JSON, with no nulls."""
    copy: JsonObject = _copy(body, [])
    copy.pop("status", None)
    return copy


def _copy(node: Any, path: list[str]) -> Any:
    if len(path) > DEEPEST:
        raise Refusal(f"A manifest may nest {DEEPEST} levels deep, and this one nests deeper.")
    if isinstance(node, list):
        return [_copy(item, [*path, str(index)]) for index, item in enumerate(node)]
    if not isinstance(node, dict):
        return _scalar(node, path)
    within = path[-1].casefold() if path else ""
    if not is_free_text(within, node):
        _check_case(node, path)
    return {
        _scalar(key, path): _copy(value, [*path, key])
        for key, value in node.items()
        if value is not None and not _is_discarded(within, key)
    }


def _check_case(mapping: JsonObject, path: list[str]) -> None:
    spellings = dict(COUNTED)
    for key in mapping:
        if (other := spellings.setdefault(key.casefold(), key)) != key:
            raise Refusal(f"{'.'.join([*path, key]):.200} differs from {other:.50} only in case.")


def _is_discarded(within: str, key: str) -> bool:
    if within == "metadata":
        return key.casefold() in SET_BY_SERVER
    return within in ("labels", "annotations") and bool(NOT_THE_AUTHORS.fullmatch(key))


def _scalar(value: Any, path: list[str]) -> Any:
    if isinstance(value, str):
        is_fine = not re.search("[\0\ud800-\udfff]", value)
    else:
        is_fine = isinstance(value, int | float) and abs(value) < 2**63 and math.isfinite(value)
    if not is_fine:
        raise Refusal(f"{'.'.join(path):.200} holds {value!a:.50}, which Kubernetes cannot store.")
    return int(value) if isinstance(value, float) and value.is_integer() else value
