"""How a kind declares what Arena calls it, and the flags that are not its fields' own names."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cluster.resources import JsonObject, Resource
from core.errors import Refusal

# Changes options in place. They are named as in the API, with dots for nesting.
Step = Callable[[JsonObject], None]


class Flag(NamedTuple):
    field: str  # an option, or a name that a step takes out again
    read: Callable[[str], Any] = str  # lists and mappings add up when the flag is repeated
    is_switch: bool = False


@dataclass(frozen=True)
class CommandLine:
    command: str  # its words, with `|` before each alias
    flags: Mapping[str, str | Flag] = field(default_factory=dict)  # to a field, or in full
    defaults: Mapping[str, Any] = field(default_factory=dict)  # where Arena's differ from ours
    steps: Sequence[Step] = ()


@dataclass(frozen=True)
class Listing:
    """How `arena list` finds a job. It knows one version of each resource."""

    resource: Resource
    app: str
    created_by: str
    chief_labels: Mapping[str, str] = field(default_factory=dict)  # of the first pod template
    record: str = ""  # what ends its record's name, if not `app`

    def record_of(self, name: str) -> str:
        return f"{name}-{self.record or self.app}"


def release_of(name: str, version: str) -> str:
    """Arena's word for a job's name, or a service's with its version."""
    return f"{name}-{version}" if version else name


def switch(text: str) -> bool:
    if text.lower() not in ("true", "t", "1", "false", "f", "0"):
        raise ValueError(f"“{text:.50}” is not true or false.")
    return text.lower() in ("true", "t", "1")


def pair(text: str, separator: str = "=", shape: str = "name=value") -> dict[str, str]:
    key, found, value = text.partition(separator)
    if not (key and found):
        raise ValueError(f"“{text:.50}” is not {shape}.")
    return {key: value}


def training(
    names: str,
    flags: Mapping[str, str | Flag] | None = None,
    defaults: Mapping[str, Any] | None = None,
    steps: Sequence[Step] = (),
) -> CommandLine:
    """A subcommand of `arena submit` that takes the common flags."""
    shared = {"workingDir": "/root", "imagePullPolicy": "Always"}
    common = [git_variables, _size_variables]
    return CommandLine(
        f"submit {names}", flags or {}, {**shared, **(defaults or {})}, [*common, *steps]
    )


def set_variables(options: JsonObject, **values: object) -> None:
    options["envs"] = {**{n: str(value) for n, value in values.items()}, **options.get("envs", {})}


def _size_variables(options: JsonObject) -> None:
    """Commands written for Arena read these."""
    set_variables(options, workers=options.get("workers", 1), gpus=options.get("gpuCount", 0))


def git_variables(options: JsonObject) -> None:
    if options.get("syncMode") != "git":
        return
    variables = options.get("envs", {})
    for name in [name for name in variables if name.startswith("GIT_SYNC_")]:
        value = variables.pop(name)
        if name == "GIT_SYNC_BRANCH":
            options.setdefault("syncBranch", value)
        elif name == "GIT_SYNC_REV" and not re.fullmatch("[0-9a-f]{7,40}", value):
            options.update({} if value == "HEAD" else {"syncBranch": value})
        elif name in ("GIT_SYNC_USERNAME", "GIT_SYNC_PASSWORD"):
            advice = "Keep the login on the team's Secrets tab, and name it with --sync-secret."
            raise Refusal(f"{name} would be readable in the job. {advice}", field="envs")
        elif (name, value) != ("GIT_SYNC_DEPTH", "1"):
            why = "Code is fetched as the last commit of a branch or tag, under its own name."
            raise Refusal(f"{name} cannot be honoured. {why}", field="envs")
