"""Reads an Arena command line into the options of a job."""

import re
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cache
from typing import Any, NamedTuple

import pydantic

from cluster.resources import JsonObject
from core.errors import Refusal
from core.validation import problems_by_field
from jobs import kinds
from jobs.arena.flags import GLOBAL, SHORT, UNUSED, flags_of, key_of, timing_flags
from jobs.arena.words import Word, split
from jobs.forms.options_form import nested
from jobs.kinds.arena import CommandLine, Flag
from jobs.kinds.base import FormKind
from jobs.kinds.spec import JobSpec
from jobs.schedules.timing import Timing

DONE_ON_A_PAGE = {
    **dict.fromkeys(
        ("scaleout", "scalein"), "changes a running job. Use Scale on that job's page."
    ),
    "serve update": "changes a running service. Use Update on that service's page.",
    **dict.fromkeys(
        (f"serve {name}" for name in ("traffic-split", "traffic-router", "traffic-shift", "trs")),
        "shares requests between versions. Use Traffic on that service's page.",
    ),
}
FLAG = re.compile(r"--(?P<long>[^=\s]+)(=(?P<value>.*))?|-(?P<short>[a-z])(=?(?P<rest>.+))?", re.S)


class Command(NamedTuple):
    kind: FormKind[Any]
    line: CommandLine
    flags: dict[str, Flag]


@cache
def commands() -> dict[tuple[str, ...], Command]:
    """By their words, under every alias."""
    found: dict[tuple[str, ...], Command] = {}
    for kind in kinds.WITH_FORMS.values():
        if line := kind.arena_line:
            command = Command(kind, line, GLOBAL | flags_of(kind.spec_type, line.flags))
            *verbs, names = line.command.split()
            for name in names.split("|"):
                found[(*verbs, name)] = command
                if verbs == ["submit"]:
                    found["cron", name] = _scheduled(command)
    return found


def _scheduled(command: Command) -> Command:
    defaults = {**command.line.defaults, "timing.concurrencyPolicy": "Allow"}
    return Command(
        command.kind, replace(command.line, defaults=defaults), command.flags | timing_flags()
    )


@dataclass
class Line:
    """What a command line says. Options are named as in the API, with dots for nesting."""

    kind: FormKind[Any] = field(init=False)
    options: JsonObject = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)  # by option, the flag and its line

    def spec(self, namespace: str) -> JobSpec:
        given = nested({**self.options, "type": self.kind.type, "namespace": namespace})
        given.pop("timing", None)
        with self.blaming_flags():
            return kinds.parse_spec(given)

    def timing(self) -> Timing | None:
        given = nested(self.options).get("timing")
        with self.blaming_flags():
            return given and Timing.model_validate(given)

    @contextmanager
    def blaming_flags(self) -> Iterator[None]:
        """Makes a complaint about an option name the flag that set it."""
        try:
            yield
        except pydantic.ValidationError as error:
            problems = problems_by_field(error, self.options).items()
            sentences = (f"{self._source(name)}: {' '.join(said)}" for name, said in problems)
            raise Refusal(" ".join(sentences)) from error
        except Refusal as refusal:
            if refusal.field and refusal.field not in ("type", "namespace"):
                refusal.args = (f"{self._source(refusal.field)}: {refusal}",)
            raise

    def _source(self, option: str) -> str:
        unwritten = "--" + re.sub(r"\.|(?=[A-Z])", "-", option).lower()
        source = self.sources.get(option) or self.sources.get(f"timing.{option}")
        return source or ("The command" if option == "command" else unwritten)


def read(text: str) -> Line:
    line, words = Line(), deque(split(text))
    command = _take_command(words, line)
    line.kind = command.kind
    rest = []
    while words:
        if words[0].text == "--":
            rest += [word.text for word in words][1:]
            break
        if FLAG.fullmatch(words[0].text):
            _take_flag(words, command.flags, line)
        else:
            rest.append(words.popleft().text)
    if rest:
        # Arena's own examples quote the command twice, and its templates take one pair off.
        line.options["command"] = re.sub(r"\A'([^']*)'\Z", r"\1", " ".join(rest))
    line.options = deepcopy(dict(command.line.defaults)) | line.options
    with line.blaming_flags():
        for step in command.line.steps:
            step(line.options)
    return line


def _take_command(words: deque[Word], line: Line) -> Command:
    known = commands()
    path: tuple[str, ...] = ()
    while words and any(each[: len(path)] == path for each in known if each != path):
        if FLAG.fullmatch(words[0].text):
            _take_flag(words, GLOBAL, line)
        else:
            path += (words.popleft().text.lower(),)
    if path in known:
        return known[path]
    if pointer := DONE_ON_A_PAGE.get(" ".join(path)):
        raise Refusal(f"“arena {' '.join(path)}” {pointer}")
    choices = dict.fromkeys(command.line.command.split("|")[0] for command in known.values())
    typed = " ".join(("arena", *path))
    raise Refusal(f"“{typed:.80}” makes no job here. These do: {', '.join(choices)}.")


def _take_flag(words: deque[Word], flags: Mapping[str, Flag], line: Line) -> None:
    word = words.popleft()
    found = FLAG.fullmatch(word.text)
    assert found
    written = f"--{found['long']:.50}" if found["long"] else f"-{found['short']}"
    source = f"Line {word.line}, {written}"
    key = key_of(found["long"] or SHORT.get(found["short"], ""))
    if key not in flags:
        raise Refusal(f"{source}: {_unknown(key, flags)}")
    flag, text = flags[key], found["value"] if found["long"] else found["rest"]
    if text is None and flag.is_switch:
        is_spelt_out = len(words) > 1 and words[0].text in ("true", "false")
        text = words.popleft().text if is_spelt_out else "true"
    elif text is None:
        if not words or words[0].text.startswith("--"):
            raise Refusal(f"{source}: This needs a value.")
        text = words.popleft().text
    try:
        value = flag.read(text)
        _check_agrees(line.options.get(flag.field), value)
    except ValueError as error:
        raise Refusal(f"{source}: {error}") from error
    if flag.field != UNUSED and value is not None:
        line.options[flag.field] = _added(line.options.get(flag.field), value)
        line.sources[flag.field] = source


def _check_agrees(before: Any, value: Any) -> None:
    if isinstance(before, dict) and isinstance(value, dict):
        for key in before.keys() & value.keys():
            if before[key] != value[key]:
                raise ValueError(f"“{key:.50}” is given twice, with different values.")


def _added(before: Any, value: Any) -> Any:
    if isinstance(before, list):
        return before + value
    return before | value if isinstance(before, dict) else value


def _unknown(key: str, flags: Mapping[str, Flag]) -> str:
    close = get_close_matches(key[:50], flags, n=1, cutoff=0.8)
    advice = "If it belongs to the job's command, put that command in quotes."
    return f"There is no such flag. {f'Did you mean --{close[0]}? ' if close else ''}{advice}"
