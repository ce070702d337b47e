"""The flags of a model of options. Each field is one, however its words are joined or cased."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, get_origin

from pydantic.fields import FieldInfo

from cluster.resources import JsonObject
from jobs.forms.fields import Declared
from jobs.forms.options_form import leaves
from jobs.kinds.arena import Flag, pair, switch
from jobs.kinds.spec import Options
from jobs.schedules.timing import Timing

SHORT = {
    "a": "annotation",
    "d": "data",
    "e": "env",
    "l": "label",
    "n": "namespace",
    "p": "priority",
}

# Arena's words for the fields that kinds share. They hold within a role too: --ps-gpus.
SPELLINGS = {
    "activeDeadlineSeconds": ["running-timeout"],
    "annotations": ["annotation"],
    "cleanPodPolicy": ["clean-task-policy"],
    "configFiles": ["config-file"],
    "dataDirs": ["data-dir"],
    "dataset": ["data"],
    "dataSubPathExprs": ["data-subpath-expr"],
    "devices": ["device"],
    "enableQueue": ["queue"],
    "enableRDMA": ["rdma"],
    "envs": ["env"],
    "gpuCount": ["gpus", "gpu"],
    "imagePullSecrets": ["image-pull-secret"],
    "labels": ["label"],
    "nodeSelectors": ["selector"],
    "priorityClassName": ["priority"],
    "schedulerName": ["scheduler"],
    "secretEnvs": ["env-from-secret"],
    "tempDirs": ["temp-dir"],
    "tempDirSubPathExprs": ["temp-dir-subpath-expr"],
    "tolerations": ["toleration"],
    "trainingLogdir": ["logdir"],
    "ttlSecondsAfterFinished": ["ttl-after-finished"],
    "useHostIPC": ["hostIPC"],
    "useHostNetwork": ["hostNetwork"],
    "useHostPID": ["hostPID"],
    "useTensorboard": ["tensorboard"],
}

# These are about Arena's own process, and change nothing in a job.
UNUSED = ""
GLOBAL = {
    **dict.fromkeys(("loglevel", "arenanamespace", "config"), Flag(UNUSED)),
    **dict.fromkeys(("pprof", "trace", "helmbinary"), Flag(UNUSED, switch, is_switch=True)),
    "namespace": Flag("namespace"),
}
EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
# For other optional fields, zero is how Go says that there is no value.
TAKE_ZERO = {
    *("gpuCount", "maxRestarts", "maxSurge", "maxUnavailable", "modelVersion"),
    *("runAsGroup", "runAsUser"),
}


def key_of(name: str) -> str:
    """Deprecated flags differ from today's only in case and hyphens."""
    return re.sub("[-_.]", "", name).lower()


def timing_flags() -> dict[str, Flag]:
    flags = flags_of(Timing, {}).items()
    return {key: flag._replace(field=f"timing.{flag.field}") for key, flag in flags}


def flags_of(model: type[Options], exceptions: Mapping[str, str | Flag]) -> dict[str, Flag]:
    own = {leaf.name: _flag(leaf.name, leaf.info) for leaf in leaves(model)}
    shared = {
        role + word: flag
        for name, flag in own.items()
        for role, _, last in [name.rpartition(".")]
        for word in SPELLINGS.get(last, ())
    }
    declared = {name: own[to] if isinstance(to, str) else to for name, to in exceptions.items()}
    return {key_of(name): flag for name, flag in (shared | own | declared).items()}


def _flag(name: str, info: FieldInfo) -> Flag:
    declared = Declared.of_field(info)
    container = get_origin(declared.type)
    if name in READERS:
        return Flag(name, READERS[name])
    if declared.type is bool:
        return Flag(name, switch, is_switch=True)
    if container is dict:
        return Flag(name, pair)
    if container is list:
        return Flag(name, lambda text: [text])
    zero_unsets = info.default is None and name.rpartition(".")[2] not in TAKE_ZERO
    return Flag(name, partial(_single, declared.choices, zero_unsets))


def _single(choices: tuple[str, ...], zero_unsets: bool, text: str) -> str | None:
    if choice := next((each for each in choices if each.lower() == text.lower()), None):
        return choice
    is_unset = not text or (zero_unsets and text in ("0", "0s", "none"))
    return None if is_unset else text


def _host_folder(text: str) -> list[JsonObject]:
    host, _, inside = text.partition(":")
    return [{"hostPath": host, **({"containerPath": inside} if inside else {})}]


def _tolerations(text: str) -> list[JsonObject]:
    if text == "all":
        return [{"effect": effect} for effect in EFFECTS]
    found = re.fullmatch(
        r"(?P<key>[^=:,]+)(=(?P<value>[^=:,]*))?(:(?P<effect>\w*))?(,(Equal|Exists))?", text
    )
    if not found:
        raise ValueError(f"“{text:.50}” is not all, a key, or key=value:effect,operator.")
    ignored = "value" if text.endswith(",Exists") else None
    return [{part: word for part, word in found.groupdict().items() if word and part != ignored}]


def _local_file(text: str) -> None:
    raise ValueError(
        "GPUDeck cannot read files on your computer. Import the line without this flag, "
        "then paste the file into the form, under Data."
    )


READERS: dict[str, Callable[[str], Any]] = {
    "configFiles": _local_file,
    "dataDirs": _host_folder,
    "dataset": partial(pair, separator=":", shape="claim:/folder"),
    "dataSubPathExprs": partial(pair, separator=":", shape="claim:folder"),
    "tempDirs": partial(pair, separator=":", shape="name:/folder"),
    "tempDirSubPathExprs": partial(pair, separator=":", shape="name:folder"),
    "tolerations": _tolerations,
}
