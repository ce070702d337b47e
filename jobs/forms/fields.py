"""The form field for each type that an option can have. They only render and parse."""

import re
from collections.abc import Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from django import forms
from django.core.exceptions import ValidationError
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from jobs.kinds.spec import Shown
from jobs.kinds.values import MULTILINE


class Declared(NamedTuple):
    """A type with `Annotated` and `| None` taken off."""

    type: Any
    marks: list[Any]

    @classmethod
    def of(cls, annotation: Any, marks: Sequence[Any] = ()) -> "Declared":
        origin, arguments = get_origin(annotation), get_args(annotation)
        if origin is Annotated:
            return cls.of(arguments[0], [*marks, *arguments[1:]])
        if origin in (Union, UnionType):
            return cls.of(next(each for each in arguments if each is not NoneType), marks)
        return cls(annotation, list(marks))

    @classmethod
    def of_field(cls, info: FieldInfo) -> "Declared":
        return cls.of(info.annotation, info.metadata)

    @property
    def shown(self) -> Shown:
        return next((mark for mark in reversed(self.marks) if isinstance(mark, Shown)), Shown())

    @property
    def is_multiline(self) -> bool:
        return MULTILINE in self.marks

    @property
    def is_model(self) -> bool:
        return isinstance(self.type, type) and issubclass(self.type, BaseModel)

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self.type) if get_origin(self.type) is Literal else ()

    @property
    def item(self) -> "Declared":
        return Declared.of(get_args(self.type)[-1])


def _as_typed(text: str) -> str:
    return text.replace("\r\n", "\n")  # browsers send every line break as CRLF


class VerbatimField(forms.CharField):
    def to_python(self, value: str | None) -> str:
        return _as_typed(value or "")


class ListField(forms.Field):
    def __init__(self, *, by_line: bool, **options: Any) -> None:
        super().__init__(**options)
        self.separator, self.joiner = (r"\n+", "\n") if by_line else (r"[\s,;]+", ", ")

    def prepare_value(self, value: Any) -> Any:
        return self.joiner.join(map(str, value)) if isinstance(value, list) else value

    def to_python(self, value: str | None) -> list[str]:
        return [item for item in re.split(self.separator, _as_typed(value or "")) if item]


class Column(NamedTuple):
    name: str
    title: str
    is_multiline: bool = False
    choices: tuple[str, ...] = ()
    suggest: str = ""


class RowsWidget(forms.Widget):
    """A row per entry, so that values need no quoting and may span lines."""

    template_name = "jobs/forms/rows.html"
    use_fieldset = True

    def __init__(self, columns: list[Column]) -> None:
        super().__init__()
        self.columns = columns

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        return {"name": name, "rows": value or [], "columns": self.columns}

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[dict[str, str]]:
        cells = [map(_as_typed, data.getlist(f"{name}-{column.name}")) for column in self.columns]
        names = [column.name for column in self.columns]
        rows = (dict(zip(names, row, strict=True)) for row in zip(*cells, strict=False))
        return [row for row in rows if "".join(row.values()).strip()]


class RowsField(forms.Field):
    def to_python(self, value: list[dict[str, str]] | None) -> Any:
        return [{name: cell for name, cell in row.items() if cell} for row in value or []]


class PairsField(forms.Field):
    def prepare_value(self, value: Any) -> Any:
        return (
            [{"key": k, "value": v} for k, v in value.items()] if isinstance(value, dict) else value
        )

    def to_python(self, value: list[dict[str, str]] | None) -> dict[str, str]:
        pairs: dict[str, str] = {}
        for row in value or []:
            key = row["key"].strip()
            if pairs.setdefault(key, row["value"]) != row["value"]:
                raise ValidationError(f"“{key}” is given twice, with different values.")
        return pairs


def form_field(info: FieldInfo) -> forms.Field:
    declared, default = Declared.of_field(info), None if info.is_required() else info.default
    shown, container = declared.shown, get_origin(declared.type)
    common: dict[str, Any] = {
        "label": info.title,
        "help_text": info.description or "",
        "required": False,
        "initial": default,
    }
    attrs = {"placeholder": shown.example, "spellcheck": "false", "autocapitalize": "off"}
    if container is dict:
        return PairsField(widget=RowsWidget(_pair_columns(declared)), **common)
    if container is list and declared.item.is_model:
        return RowsField(widget=RowsWidget(_model_columns(declared.item.type)), **common)
    if declared.type is bool and not default:
        return forms.BooleanField(**common)
    if declared.type is bool:  # an unticked box is not sent, which would read as the default
        return forms.CharField(
            widget=forms.Select(choices=[(True, "Yes"), (False, "No")]), **common
        )
    if declared.choices:
        unset = [("", "Default")] if default is None else []
        choices = [*unset, *((choice, choice) for choice in declared.choices)]
        return forms.CharField(widget=forms.Select(choices=choices), **common)
    lines = forms.Textarea({**attrs, "rows": 4})
    if declared.is_multiline:
        return VerbatimField(widget=lines, **common)
    line = forms.TextInput({**attrs, "list": bool(shown.suggest) and f"suggest-{shown.suggest}"})
    if container is list:
        by_line = declared.item.is_multiline
        return ListField(by_line=by_line, widget=lines if by_line else line, **common)
    return forms.CharField(
        widget=forms.NumberInput({"min": 0}) if info.annotation is int else line, **common
    )


def _pair_columns(declared: Declared) -> list[Column]:
    keys, _, values = declared.shown.suggest.partition(",")
    key_title, value_title = declared.shown.columns
    return [
        Column("key", key_title, suggest=keys),
        Column("value", value_title, declared.item.is_multiline, suggest=values),
    ]


def _model_columns(model: type[BaseModel]) -> list[Column]:
    return [
        Column(
            info.alias or name,
            info.title or name,
            cell.is_multiline,
            cell.choices,
            cell.shown.suggest,
        )
        for name, info in model.model_fields.items()
        for cell in [Declared.of_field(info)]
    ]
