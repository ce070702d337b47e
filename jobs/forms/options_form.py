"""A form made from a model of options. Django renders and parses; the model validates."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, reduce
from typing import Any, Generic, NamedTuple, TypeVar

import pydantic
from django import forms
from django.core.exceptions import ValidationError
from pydantic.fields import FieldInfo

from core.errors import Refusal
from core.validation import problems_by_field
from jobs.forms.fields import Declared, form_field
from jobs.kinds.spec import MAIN, SHARED_SECTIONS, Options

M = TypeVar("M", bound=Options)


class Leaf(NamedTuple):
    """An option that takes one form field. A nested one's name has a dot, as in `ps.cpu`."""

    name: str
    section: str
    info: FieldInfo


def leaves(model: type[pydantic.BaseModel], prefix: str = "", section: str = "") -> Iterator[Leaf]:
    for name, info in model.model_fields.items():
        declared, path = Declared.of_field(info), prefix + (info.alias or name)
        if declared.is_model:
            yield from leaves(declared.type, f"{path}.", info.title or name)
        elif info.title:
            yield Leaf(path, section or declared.shown.section, info)


def nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    """From the names of leaves to the API's shape."""
    tree: dict[str, Any] = {}
    for name, value in flat.items():
        *groups, last = name.split(".")
        reduce(lambda outer, group: outer.setdefault(group, {}), groups, tree)[last] = value
    return tree


@cache
def _fields_of(model: type[Options]) -> dict[str, tuple[Leaf, forms.Field]]:
    return {leaf.name: (leaf, form_field(leaf.info)) for leaf in leaves(model)}


def typed_in_url(model: type[Options], query: Mapping[str, Any]) -> dict[str, str]:
    """Initial values from a link, for the options that are plain text or a number."""
    declared = _fields_of(model)
    return {
        name: text.replace("\0", "")
        for name, text in query.items()
        if name in declared and Declared.of_field(declared[name][0].info).type in (str, int)
    }


class OptionsForm(forms.Form, Generic[M]):
    use_required_attribute = False
    options: M

    def __init__(
        self,
        model: type[M],
        data: Any = None,
        *,
        initial: Mapping[str, Any] | None = None,
        **fixed: Any,
    ) -> None:
        """`initial` is as the API spells it. `fixed` holds values that have no form field."""
        self.model, self.fixed = model, fixed
        self._declared = _fields_of(model)
        super().__init__(data, initial=dict(self._flat(initial or {})))
        self.fields = {
            name: field for name, (_, field) in self._declared.items()
        }  # shared: replace, never change
        self.notes: Mapping[str, str] = {}

    def _flat(self, values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
        for name, value in values.items():
            if prefix + name in self._declared:
                yield prefix + name, value
            elif isinstance(value, dict):
                yield from self._flat(value, f"{prefix}{name}.")

    def clean(self) -> None:
        given = self.fixed | nested({n: value for n, value in self.cleaned_data.items() if value})
        try:
            self.options = self.model.model_validate(given)
        except pydantic.ValidationError as error:
            self.complain(error)

    def complain(self, error: pydantic.ValidationError) -> None:
        for name, problems in problems_by_field(error, self.fields).items():
            if name not in self.errors:
                self.add_error(name if name in self.fields else None, ValidationError(problems))

    def refuse(self, refusal: Refusal) -> None:
        """A refusal of a whole group goes to the first of its fields that was changed."""
        name = refusal.field
        inner = (f.name for f in self if f.name.startswith(f"{name}.") and self._is_changed(f))
        self.add_error(name if name in self.fields else next(inner, None), str(refusal))

    def entries(self) -> dict[str, Any]:
        """What was typed, to start another form with."""
        return {field.name: field.data for field in self if self._is_changed(field)}

    def sections(self) -> dict[str, list[forms.BoundField]]:
        """The main one, then the model's own, then those that kinds share."""
        sections = defaultdict(list)
        for field in self:
            sections[self._declared[field.name][0].section].append(field)
        order = {MAIN: -1} | {name: place for place, name in enumerate(SHARED_SECTIONS, 1)}
        return dict(sorted(sections.items(), key=lambda item: order.get(item[0], 0)))

    def has_entries(self, fields: list[forms.BoundField]) -> bool:
        """Whether these should not be folded away."""
        return any(field.errors or self._is_changed(field) for field in fields)

    def is_wide(self, field: forms.BoundField) -> bool:
        wide = Declared.of_field(self._declared[field.name][0].info).shown.wide
        return wide or field.widget_type in ("rows", "textarea")

    @staticmethod
    def _is_changed(field: forms.BoundField) -> bool:
        value = field.value()
        return bool(value or (value is False and field.field.initial)) and str(value) != str(
            field.field.initial
        )
