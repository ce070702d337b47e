"""Health checks, and Arena's way of spelling them."""

import shlex
from typing import Annotated, Literal

from pydantic import Field

from cluster.resources import JsonObject
from jobs.kinds import arena, values
from jobs.kinds.base import compact, literal
from jobs.kinds.spec import Options, option

NAMES = ("livenessProbe", "readinessProbe", "startupProbe")

Times = Annotated[values.Count, Field(ge=1)] | None
Seconds = values.Seconds | None


class Probe(Options):
    action: Annotated[Literal["httpGet", "tcpSocket", "grpc", "exec"] | None, option("By")] = None
    path: Annotated[values.Folder | None, option("Path", example="/health")] = None
    port: Annotated[values.Port | None, option("Port to check", example="The server's")] = None
    command: Annotated[values.Word | None, option("Command to run")] = None
    initial_delay_seconds: Annotated[Seconds, option("First after", example="0s")] = None
    period_seconds: Annotated[Seconds, option("Every", example="10s")] = None
    timeout_seconds: Annotated[Seconds, option("Timeout", example="1s")] = None
    failure_threshold: Annotated[Times, option("Failures that count", example="3")] = None
    success_threshold: Annotated[Times, option("Successes that count", example="1")] = None


def probe_of(spec: Options, field: str, port: int) -> JsonObject:
    probe: Probe = getattr(spec, field)
    timing = probe.chosen()
    if not timing:
        return {}
    if not probe.action:
        spec.refuse(f"{field}.action", "Say how to check.")
    details = {name: timing.pop(name, None) for name in ("action", "path", "port", "command")}
    takes = {"httpGet": ("path", "port"), "exec": ("command",)}.get(probe.action, ("port",))
    for name in compact(details).keys() - {"action", *takes}:
        spec.refuse(f"{field}.{name}", f"A check by {probe.action} takes no {name}.")
    if field != "readiness_probe" and probe.success_threshold not in (None, 1):
        spec.refuse(f"{field}.success_threshold", "Only a readiness check can ask for several.")
    if probe.action != "exec":
        return {probe.action: compact({"path": probe.path, "port": probe.port or port}), **timing}
    if not probe.command:
        spec.refuse(f"{field}.command", "Say what to run.")
    return {"exec": {"command": ["sh", "-c", literal(probe.command)]}, **timing}


def _setting(text: str) -> JsonObject:
    if text.startswith("command="):
        return {"command": shlex.join(text.removeprefix("command=").split())}
    key, found, value = text.partition(":")
    if not found:
        raise ValueError(f"“{text:.50}” is not “key: value”.")
    return {key.strip(): value.strip()}


FLAGS: dict[str, str | arena.Flag] = {
    f"{name}-{suffix}": arena.Flag(f"{name}Options", _setting)
    for name in NAMES
    for suffix in ("action-option", "option")
}


def spread_options(options: JsonObject) -> None:
    for name in NAMES:
        options |= {f"{name}.{k}": v for k, v in options.pop(f"{name}Options", {}).items()}
