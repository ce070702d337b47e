from collections.abc import Iterable, Iterator
from typing import Any, get_origin

import msgspec
from django.core.management import BaseCommand
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from jobs.forms.fields import Declared
from jobs.kinds import WITH_FORMS
from jobs.kinds.model_jobs import ModelJobSpec
from jobs.kinds.options import CommandSpec, PodOptions, Role
from jobs.kinds.serving.options import ServerSpec

SHARED: dict[str, type[BaseModel]] = {
    "pod": PodOptions,
    "training": CommandSpec,
    "service": ServerSpec,
    "model job": ModelJobSpec,
}
INTRODUCTION = """\
# Job options

`gpudeck option_reference > docs/reference/options.md` writes this page from the specs. The names
are the API's, and the form has the same options. One that the cluster's operator cannot honour is
refused at its field.
"""


class Command(BaseCommand):
    help = "Prints every option of every job kind, as Markdown."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write("\n".join(_page()))


def _page() -> Iterator[str]:
    yield INTRODUCTION
    for title, model in SHARED.items():
        yield from [f"## {title.capitalize()} options\n", *_own_rows(model)]
    yield from ["## Role options\n", f"{Role.__doc__}\n", *_table(_rows(Role))]
    for name, kind in WITH_FORMS.items():
        yield from [f"## {kind.title} (`{name}`)\n", *_own_rows(kind.spec_type)]


def _own_rows(spec: type[BaseModel]) -> list[str]:
    bases = {title: b for title, b in SHARED.items() if issubclass(spec, b) and b is not spec}
    shared = {row for base in bases.values() for row in _rows(base)}
    takes = f"the {' and '.join(bases)} options" if bases else "only these"
    rows = _table(row for row in _rows(spec) if row not in shared)
    return [f"{spec.__doc__} It takes {takes}.\n", *rows]


def _table(rows: Iterable[str]) -> list[str]:
    lines = list(rows)
    return (
        ["| Option | Takes | Default | Meaning |", "|---|---|---|---|", *lines, ""] if lines else []
    )


def _rows(model: type[BaseModel], prefix: str = "") -> Iterator[str]:
    for info in model.model_fields.values():
        declared, name = Declared.of_field(info), f"{prefix}{info.alias}"
        if not declared.is_model:
            yield from [_row(name, info, declared)] if info.title else []
            continue
        is_role = issubclass(declared.type, Role)
        if is_role:
            yield f"| `{name}` | role options | | {info.title}. |"
        common = list(_rows(Role, f"{name}.")) if is_role else []
        yield from (row for row in _rows(declared.type, f"{name}.") if row not in common)


def _row(name: str, info: FieldInfo, declared: Declared) -> str:
    default = "required" if info.is_required() else ""
    if not info.is_required() and info.default not in (None, [], {}):
        default = f"`{msgspec.json.encode(info.default).decode()}`"
    meaning = f"{info.title}. {info.description or ''}".strip()
    return f"| `{name}` | {_takes(declared)} | {default} | {meaning} |"


def _takes(declared: Declared) -> str:
    if declared.choices:
        return ", ".join(f"`{choice}`" for choice in declared.choices)
    if declared.is_model:
        return "{" + ", ".join(f"`{i.alias}`" for i in declared.type.model_fields.values()) + "}"
    if get_origin(declared.type) is dict:
        return " to ".join(declared.shown.columns).lower()
    if get_origin(declared.type) is list:
        return f"list of {_takes(declared.item)}"
    return {bool: "true or false", int: "number"}.get(declared.type, "text")
