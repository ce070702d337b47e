import re
from typing import Any

from django import forms
from django.core import signing

from jobs.forms.fields import Column, PairsField, RowsWidget, VerbatimField
from models_registry.models import ModelVersion, RegisteredModel, Stage
from teams.forms import ActionForm, text


class DescribedForm(ActionForm):
    description = VerbatimField(required=False, widget=forms.Textarea({"rows": "3"}))
    tags = PairsField(
        required=False,
        help_text="A tag whose value is a number counts as a metric.",
        widget=RowsWidget([Column("key", "Key"), Column("value", "Value", is_multiline=True)]),
    )


class NewModelForm(DescribedForm):
    name = text("Name", required=True, placeholder="resnet")

    def __init__(self, data: Any, namespaces: list[str]) -> None:
        super().__init__(data)
        choice = forms.Select(choices=[(name, name) for name in namespaces])
        self.fields["namespace"] = forms.CharField(label="Team", widget=choice)
        self.order_fields(["name", "namespace"])


class NewVersionForm(DescribedForm):
    source = text(
        "Source",
        "Where its files are. GPUDeck never opens them.",
        required=True,
        placeholder="pvc://models/resnet/1",
    )
    run_id = text("Run id", "Of the experiment that made it.")
    run_link = text("Run link")
    field_order = ["source"]


class JobVersionForm(DescribedForm):
    name = text("Model", "One of the team's, or a new name.", required=True, list="model-names")
    source = NewVersionForm.base_fields["source"]
    field_order = ["name", "source"]


class EditForm(DescribedForm):
    """Asks only for what was edited, so that it undoes nothing that others did meanwhile."""

    opened_with = forms.CharField(widget=forms.HiddenInput)

    def __init__(self, data: Any, row: RegisteredModel | ModelVersion, **more: Any) -> None:
        # Browsers send every line break alike, and nothing that only lost a CR was edited.
        tags = {key: _as_sent(value) for key, value in sorted(row.tags.items())}
        initial = {"description": _as_sent(row.description), "tags": tags, **more}
        super().__init__(data, initial={**initial, "opened_with": signing.dumps(initial)})

    def clean_opened_with(self) -> Any:
        try:
            return signing.loads(self.cleaned_data["opened_with"])
        except signing.BadSignature:
            raise forms.ValidationError("This form is too old. Open it again.") from None

    def as_input(self) -> dict[str, Any]:
        now, before = self.cleaned_data, self.cleaned_data["opened_with"]
        edited = {name: value for name, value in now.items() if value != before.get(name)}
        tags = dict.fromkeys(before["tags"]) | now["tags"]
        return edited | {"tags": {k: v for k, v in tags.items() if v != before["tags"].get(k)}}


class ModelForm(EditForm):
    name = text("Name", required=True)
    field_order = ["name"]

    def __init__(self, data: Any, model: RegisteredModel) -> None:
        super().__init__(data, model, name=model.name)


class VersionForm(EditForm):
    add_aliases = text(
        "Aliases",
        "Separated by commas or spaces. One that another version has moves here.",
        placeholder="champion",
    )
    stage = forms.ChoiceField(choices=[(stage, stage) for stage in Stage.values])
    archive_others = forms.BooleanField(
        label="Archive the other versions in that stage", required=False
    )
    field_order = ["add_aliases", "stage", "archive_others"]

    def __init__(self, data: Any, version: ModelVersion) -> None:
        aliases = ", ".join(version.aliases)
        super().__init__(data, version, add_aliases=aliases, stage=version.stage)
        if not version.source:
            self.fields["source"] = text("Source", "Its job gave none. It can be set once.")
            self.order_fields(["source"])

    def as_input(self) -> dict[str, Any]:
        typed = self.cleaned_data
        now, before = _words(typed["add_aliases"]), _words(typed["opened_with"]["add_aliases"])
        aliases = {"add_aliases": sorted(now - before), "remove_aliases": sorted(before - now)}
        stage = {"stage": typed["stage"]} if typed["archive_others"] else {}
        return super().as_input() | aliases | stage


def _words(typed: str) -> set[str]:
    return set(re.findall(r"[^\s,;@]+", typed))  # pages write an alias as @champion


def _as_sent(value: str) -> str:
    return re.sub(r"\r\n?", "\n", value)
