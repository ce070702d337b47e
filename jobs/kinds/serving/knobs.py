"""A knob reads one setting from a live object, and writes it back without touching the rest."""

import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from cluster.resources import JsonObject
from jobs.kinds.base import literal, merged
from jobs.kinds.equipment import VISIBLE_DEVICES
from jobs.kinds.pods import GPU, environment
from jobs.kinds.values import RESERVED_KEY

SHELL_WORD = r"""(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^\s'"\\;&|])*"""


class Knob(ABC):
    @abstractmethod
    def get(self) -> Any: ...

    @abstractmethod
    def set(self, value: Any) -> None:
        """None unsets it. For a mapping, `value` has only the entries that change."""


def put(holder: JsonObject, path: Sequence[str], value: Any) -> None:
    """An empty value removes the field, and any that this leaves empty."""
    key, *rest = path
    if rest:
        inner = holder.get(key) or {}
        put(inner, rest, value)
        value = inner
    if value in (None, "", {}, []):
        holder.pop(key, None)
    else:
        holder[key] = value


def _plain(text: str) -> str:
    """The opposite of `literal`. Text that relies on Kubernetes' expansion stays as it is."""
    plain = text.replace("$$", "$")
    return plain if literal(plain) == text else text


class At(Knob):
    def __init__(
        self, holder: JsonObject, *path: str, write: Callable[[Any], Any] = lambda value: value
    ) -> None:
        self.holder, self.path, self.write = holder, path, write

    def get(self) -> Any:
        found: Any = self.holder
        for key in self.path:
            found = (found or {}).get(key)
        return found

    def set(self, value: Any) -> None:
        put(self.holder, self.path, self.write(value))


class Entries(At):
    def get(self) -> JsonObject:
        return dict(super().get() or {})

    def set(self, value: JsonObject) -> None:
        put(self.holder, self.path, merged(super().get() or {}, value))


class Marks(Entries):
    """Labels or annotations, but for those that programs keep."""

    KEPT = re.compile(
        r"chart|heritage|role|modelName|requestGPUsOfJobOwner|(deployment|kubectl)\.kubernetes\.io/.*"
    )

    def get(self) -> JsonObject:
        return {
            key: value
            for key, value in super().get().items()
            if not (RESERVED_KEY.fullmatch(key) or self.KEPT.fullmatch(key))
        }


@dataclass
class Together(Knob):
    """One setting that an object holds in several places."""

    knobs: Sequence[Knob]

    def get(self) -> Any:
        return next((value for knob in self.knobs if (value := knob.get()) is not None), None)

    def set(self, value: Any) -> None:
        for knob in self.knobs:
            knob.set(value)


@dataclass
class WhereSet(Together):
    """It changes only in the places that have it, or else in the first."""

    def set(self, value: Any) -> None:
        for knob in [each for each in self.knobs if each.get() is not None] or self.knobs[:1]:
            knob.set(value)


@dataclass
class Amount(Knob):
    container: JsonObject
    resource: str

    def get(self) -> Any:
        amount = self._where_set().get()
        return int(amount) if "/" in self.resource and str(amount).isdecimal() else amount

    def set(self, value: Any) -> None:
        self._where_set().set(str(value) if value else None)

    def _where_set(self) -> WhereSet:
        sides = ("limits", "requests")
        return WhereSet([At(self.container, "resources", side, self.resource) for side in sides])


@dataclass
class Variables(Knob):
    container: JsonObject

    def get(self) -> dict[str, str]:
        return {
            each["name"]: _plain(each.get("value", ""))
            for each in self.container.get("env", [])
            if "valueFrom" not in each and each["name"] != VISIBLE_DEVICES
        }

    def set(self, value: dict[str, str | None]) -> None:
        by_name = {each["name"]: each for each in self.container.get("env", [])}
        for name, new in value.items():
            if new is not None:
                [by_name[name]] = self._entry(name, new)
            elif name in self.get():
                del by_name[name]
        put(self.container, ["env"], list(by_name.values()))

    def _entry(self, name: str, value: str) -> list[JsonObject]:
        return environment({name: value}, {})


class SecretVariables(Variables):
    def get(self) -> dict[str, str]:
        return {
            each["name"]: f"{reference['name']}/{reference['key']}"
            for each in self.container.get("env", [])
            if (reference := each.get("valueFrom", {}).get("secretKeyRef"))
        }

    def _entry(self, name: str, value: str) -> list[JsonObject]:
        return environment({}, {name: value})


@dataclass
class Variable(Knob):
    container: JsonObject
    name: str

    def get(self) -> str | None:
        return Variables(self.container).get().get(self.name)

    def set(self, value: str | None) -> None:
        Variables(self.container).set({self.name: value})


@dataclass
class Command(Knob):
    """A shell's script. A command that no shell runs is shown, and taken, as a shell quotes it."""

    container: JsonObject

    def get(self) -> str:
        words = [_plain(word) for word in self._words()]
        return words[2] if self._is_script() else shlex.join(words)

    def set(self, value: str | None) -> None:
        container, words = self.container, self._words()
        expands = any("$(" in word and _plain(word) == word for word in words)
        text = value if expands else literal(value or "")
        if not text:
            container.pop("command", None)
            container.pop("args", None)
        elif self._is_script():
            container["args" if container.get("args") else "command"][-1] = text
        elif not words:
            container["command"] = ["sh", "-c", text]
        elif "command" in container:
            container["command"] = shlex.split(text)
            container.pop("args", None)
        else:
            container["args"] = shlex.split(text)

    def _words(self) -> list[str]:
        return [*self.container.get("command", []), *self.container.get("args", [])]

    def _is_script(self) -> bool:
        words = self._words()
        return len(words) == 3 and words[0].endswith("sh") and words[1] == "-c"


@dataclass
class Flag(Knob):
    """`--name=value` within the command."""

    container: JsonObject
    name: str

    def get(self) -> Any:
        found = self._find(Command(self.container).get())
        return "".join(shlex.split(found[1])) if found else None

    def set(self, value: Any) -> None:
        command = Command(self.container)
        script = command.get().rstrip()
        flag = f" --{self.name}={shlex.quote(value)}" if value else ""
        start, end = found.span() if (found := self._find(script)) else (len(script), len(script))
        command.set(script[:start] + flag + script[end:])

    def _find(self, script: str) -> re.Match[str] | None:
        return re.search(rf"\s--{self.name}[= ]({SHELL_WORD})", script)


class Switch(Flag):
    """One that is on unless the command says otherwise."""

    def get(self) -> bool:
        return bool(super().get() != "false")

    def set(self, value: bool | None) -> None:
        super().set("true" if value else "false")


@dataclass
class Tolerations(Knob):
    """Those that name a taint. The one for GPU nodes follows the GPUs."""

    pod: JsonObject

    def get(self) -> list[JsonObject]:
        return [self._shown(each) for each in self._all() if self._is_ours(each)]

    def set(self, value: list[JsonObject] | None) -> None:
        wanted = value or []
        kept = [t for t in self._all() if not self._is_ours(t) or self._shown(t) in wanted]
        added = [
            {**each, "operator": "Equal" if "value" in each else "Exists"}
            for each in wanted
            if each not in self.get()
        ]
        put(self.pod, ["tolerations"], kept + added)

    def _all(self) -> list[JsonObject]:
        return self.pod.get("tolerations", [])

    @staticmethod
    def _is_ours(toleration: JsonObject) -> bool:
        return toleration.get("key") not in (None, GPU)

    @staticmethod
    def _shown(toleration: JsonObject) -> JsonObject:
        return {part: toleration[part] for part in ("key", "value", "effect") if part in toleration}


@dataclass
class Claims(Knob):
    pod: JsonObject
    container: JsonObject

    def get(self) -> dict[str, str]:
        paths = {each["name"]: each["mountPath"] for each in self.container.get("volumeMounts", [])}
        return {claim: paths[name] for claim, name in self._volumes().items() if name in paths}

    def set(self, value: dict[str, str | None]) -> None:
        volumes = list(self.pod.get("volumes", []))
        mounts = list(self.container.get("volumeMounts", []))
        for claim, path in value.items():
            name = self._volumes().get(claim, f"claim-{claim.replace('.', '-')}"[:63])
            mount = next((each for each in reversed(mounts) if each["name"] == name), None)
            if path is None:
                mounts = [each for each in mounts if each["name"] != name]
                volumes = [each for each in volumes if each["name"] != name]
            elif mount:
                mount["mountPath"] = path
            else:
                mounts.append({"name": name, "mountPath": path})
                if claim not in self._volumes():
                    volumes.append({"name": name, "persistentVolumeClaim": {"claimName": claim}})
        put(self.pod, ["volumes"], volumes)
        put(self.container, ["volumeMounts"], mounts)

    def _volumes(self) -> dict[str, str]:
        return {
            each["persistentVolumeClaim"]["claimName"]: each["name"]
            for each in self.pod.get("volumes", [])
            if "persistentVolumeClaim" in each
        }
