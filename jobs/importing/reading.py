"""From pasted text to a spec."""

import re
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

from django.utils import timezone

from core.errors import NotAllowed, Refusal
from jobs.arena import lines, words
from jobs.importing.documents import objects_in
from jobs.importing.spec import from_objects
from jobs.kinds.spec import JobSpec
from jobs.schedules.timing import Timing
from teams.models import User

LARGEST = 1_000_000  # characters; etcd stores little more


class Imported(NamedTuple):
    spec: JobSpec
    notes: dict[str, str]  # by field, what to know before submitting
    line: lines.Line | None = None
    timing: Timing | None = None  # of a schedule

    def blaming_flags(self) -> AbstractContextManager[None]:
        return self.line.blaming_flags() if self.line else nullcontext()


def read(text: str, namespace: str, user: User, *, name: str = "") -> Imported:
    """With no `namespace` or `name`, the text's own is used."""
    text, namespace, name = _tidied(text), namespace.strip().lower(), name.strip()
    if words.is_arena_line(text):
        line = lines.read(text)
        namespace, notes = _settle(namespace, [line.options.pop("namespace", None)], user)
        if name:
            line.options["name"], line.sources["name"] = name, "Name"
        spec, timing = line.spec(namespace), line.timing()
        if timing and not any(timing.runs_after(timezone.now())):
            notes["deadline"] = "No run would come before the deadline, so choose a later one."
        return Imported(spec, notes, line, timing)
    if re.match(r"\W*(kubectl|helm) ", text):
        raise Refusal("Paste the manifests themselves, rather than the command that applies them.")
    objects = objects_in(text)
    namespace, notes = _settle(namespace, [_namespace_of(each) for each in objects], user)
    return Imported(from_objects(objects, namespace, name), notes)


def _tidied(text: str) -> str:
    if len(text) > LARGEST:
        raise Refusal(f"This is longer than {LARGEST:,} characters.")
    if re.search("[\0\ud800-\udfff\ufffd]", text):
        raise Refusal("This is not plain text. Save it as UTF-8.")
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    if fenced := re.fullmatch(r"\s*+```\w*(\n.*\n)```\s*+", text, re.S):
        text = fenced[1]
    if not text.strip():
        raise Refusal("Paste manifests, or an Arena command line.")
    return text


def _namespace_of(body: Any) -> Any:
    metadata = body.get("metadata") if isinstance(body, dict) else None
    return metadata.get("namespace") if isinstance(metadata, dict) else None


def _settle(chosen: str, written: list[Any], user: User) -> tuple[str, dict[str, str]]:
    names = [f"{name!s:.63}" for name in written if name]
    namespace = chosen or next(iter(names), "")
    if not namespace:
        raise Refusal("Choose a namespace.", field="namespace")
    other = next((name for name in names if name != namespace), None)
    if not other:
        return namespace, {}
    if not user.access.is_site_admin:
        advice = "Choose that one, or take it out of the text."
        raise NotAllowed(f"The text names the namespace {other}, not {namespace}. {advice}")
    return namespace, {"namespace": f"The text names {other}, but the job goes to {namespace}."}
