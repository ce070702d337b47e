"""The submit form, generated from a kind's spec. Django renders and parses; the spec validates."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, Literal, get_args, get_origin

import pydantic
from django import forms
from django.core.exceptions import ValidationError
from pydantic.fields import FieldInfo

from cluster.namespaces import namespace_names
from core.errors import Refusal
from core.validation import problems_by_field
from jobs.kinds.base import Kind
from jobs.kinds.spec import JobSpec, Shown
from teams.models import User


def _as_typed(text: str) -> str:
    return text.replace("\r\n", "\n")  # browsers send every line break as CRLF


class VerbatimField(forms.CharField):
    def to_python(self, value: str | None) -> str:
        return _as_typed(value or "")


class PairsWidget(forms.Widget):
    """A row per entry, so that values need no quoting and may span lines."""

    template_name = "jobs/pairs_widget.html"
    use_fieldset = True

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[tuple[str, str]]:
        rows = zip(data.getlist(f"{name}-key"), data.getlist(f"{name}-value"), strict=False)
        return [(key.strip(), _as_typed(value)) for key, value in rows if (key + value).strip()]

    def format_value(self, value: Any) -> Any:
        return value or []


class PairsField(forms.Field):
    widget = PairsWidget

    def to_python(self, value: list[tuple[str, str]] | None) -> dict[str, str]:
        pairs: dict[str, str] = {}
        for key, text in value or []:
            if pairs.setdefault(key, text) != text:
                raise ValidationError(f"“{key}” is given twice, with different values.")
        return pairs


class SpecForm(forms.Form):
    use_required_attribute = False
    spec: JobSpec

    def __init__(self, kind: Kind[Any], user: User, data: Any = None, **options: Any) -> None:
        super().__init__(data, **options)
        self.kind = kind
        self.shown: dict[str, Shown] = {}
        declared: Mapping[str, FieldInfo] = kind.spec_type.model_fields
        for name, info in declared.items():
            if name != "type":
                key = info.alias or name
                self.shown[key] = next((m for m in info.metadata if isinstance(m, Shown)), Shown())
                self.fields[key] = _form_field(info, self.shown[key])
        self.namespaces = _namespaces_for(user)
        self.fields["namespace"].widget = forms.Select(choices=[(n, n) for n in self.namespaces])

    def clean(self) -> None:
        given = {name: value for name, value in self.cleaned_data.items() if value}
        try:
            self.spec = self.kind.spec_type.model_validate({**given, "type": self.kind.type})
        except pydantic.ValidationError as error:
            for name, problems in problems_by_field(error).items():
                if name not in self.errors:
                    self.add_error(name or None, ValidationError(problems))

    def refuse(self, refusal: Refusal) -> None:
        self.add_error(refusal.field if refusal.field in self.fields else None, str(refusal))

    def entries(self) -> dict[str, Any]:
        return {field.name: field.data for field in self if field.data}

    def has_entries(self, fields: list[forms.BoundField]) -> bool:
        """Whether any of these differs from its default, so that it should not be folded away."""
        return any((f.value() or None) != (f.field.initial or None) for f in fields)

    def sections(self) -> dict[str, list[forms.BoundField]]:
        sections = defaultdict(list)
        for field in self:
            sections[self.shown[field.name].section].append(field)
        return sections


def _form_field(info: FieldInfo, shown: Shown) -> forms.Field:
    common: dict[str, Any] = {
        "label": info.title,
        "help_text": info.description or "",
        "required": False,
        "initial": None if info.is_required() else info.default or None,
    }
    attrs = {"placeholder": shown.example, "spellcheck": "false", "autocapitalize": "off"}
    if get_origin(info.annotation) is dict:
        return PairsField(**common)
    if get_origin(info.annotation) is Literal:
        choices = [(choice, choice) for choice in get_args(info.annotation)]
        return forms.CharField(widget=forms.Select(choices=choices), **common)
    if info.annotation is int:
        common["initial"] = info.default
        return forms.CharField(widget=forms.NumberInput({"min": 0}), **common)
    if shown.lines > 1:
        return VerbatimField(widget=forms.Textarea({**attrs, "rows": shown.lines}), **common)
    return forms.CharField(widget=forms.TextInput(attrs), **common)


def _namespaces_for(user: User) -> list[str]:
    """The user's own teams first."""
    own = user.memberships.order_by("team__namespace").values_list("team__namespace", flat=True)
    others = sorted(namespace_names(), key=lambda name: name.startswith("kube-"))
    return [name for name in dict.fromkeys([*own, *others]) if user.access.may_submit_to(name)]
