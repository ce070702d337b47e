"""Each call of the protocol: what it takes, and what it does."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar, get_type_hints

from pydantic import Field

from core.errors import Refusal
from models_registry import actions, inputs, ledger
from models_registry.inputs import Input, ModelChanges, NewModel, NewVersion, VersionChanges
from models_registry.mlflow import search, shapes
from models_registry.mlflow.callers import TEAM_TAG, Caller
from models_registry.mlflow.search import Search
from models_registry.models import ModelVersion, RegisteredModel

Answer = dict[str, Any] | None
Handler = Callable[[Caller, Any], Answer]
H = TypeVar("H", bound=Handler)

CALLS: dict[str, dict[str, tuple[type[Input], Handler]]] = {}  # by path, then by method


def call(method: str, path: str) -> Callable[[H], H]:
    def register(handler: H) -> H:
        CALLS.setdefault(path, {})[method] = get_type_hints(handler)["given"], handler
        return handler

    return register


class OfModel(Input):
    name: inputs.Name


class OfVersion(OfModel):
    version: inputs.Number


class Tag(Input):
    key: inputs.TagKey
    value: inputs.Text = ""


class Described(OfModel):
    description: inputs.Text | None = None


class Creation(OfModel):
    description: inputs.Text = ""
    tags: Annotated[list[Tag], Field(max_length=inputs.MOST_TAGS)] = []

    @property
    def tag_values(self) -> dict[str, str]:
        return {tag.key: tag.value for tag in self.tags}


class VersionCreation(Creation):
    source: inputs.Line
    run_id: inputs.RunId = ""
    run_link: inputs.Line = ""


class Renaming(OfModel):
    new_name: inputs.Name


class OfStages(OfModel):
    stages: list[inputs.StageName] = []


class OfAlias(OfModel):
    alias: inputs.Line


class Transition(OfVersion):
    stage: inputs.StageName
    archive_existing_versions: bool = False


class ModelTag(OfModel, Tag): ...


class VersionTag(OfVersion, Tag): ...


class VersionAlias(OfVersion):
    alias: inputs.Alias


class VersionDescribed(OfVersion, Described): ...


@call("POST", "registered-models/create")
def create_model(caller: Caller, given: Creation) -> Answer:
    tags = given.tag_values
    namespace = caller.team_for_new(given.name, tags.pop(TEAM_TAG, None))
    new = NewModel(name=given.name, namespace=namespace, description=given.description, tags=tags)
    return _model(actions.create_model(caller.user, new))


@call("GET", "registered-models/get")
def get_model(caller: Caller, given: OfModel) -> Answer:
    return _model(caller.model(given.name))


@call("GET", "registered-models/search")
def search_models(caller: Caller, given: Search) -> Answer:
    rows, token = search.MODELS.page(RegisteredModel.objects.visible_to(caller.scope), given)
    return {"registered_models": shapes.of_models(rows), "next_page_token": token}


@call("POST", "registered-models/rename")
def rename_model(caller: Caller, given: Renaming) -> Answer:
    return _model(_change_model(caller, given, name=given.new_name))


@call("PATCH", "registered-models/update")
def describe_model(caller: Caller, given: Described) -> Answer:
    return _model(_change_model(caller, given, description=given.description))


@call("DELETE", "registered-models/delete")
def delete_model(caller: Caller, given: OfModel) -> None:
    actions.delete_model(caller.user, caller.model(given.name))


@call("POST", "registered-models/set-tag")
def tag_model(caller: Caller, given: ModelTag) -> None:
    _change_model(caller, given, tags={given.key: given.value})


@call("DELETE", "registered-models/delete-tag")
def untag_model(caller: Caller, given: ModelTag) -> None:
    _change_model(caller, given, tags={given.key: None})


@call("GET", "registered-models/get-latest-versions")
@call("POST", "registered-models/get-latest-versions")
def get_latest_versions(caller: Caller, given: OfStages) -> Answer:
    model = shapes.of_model(caller.model(given.name))
    latest = (
        v for v in model.latest_versions if not given.stages or v.current_stage in given.stages
    )
    return {"model_versions": list(latest)}


@call("GET", "registered-models/alias")
def get_by_alias(caller: Caller, given: OfAlias) -> Answer:
    model = caller.model(given.name)
    if given.alias.lower() == "latest":
        if latest := model.versions.latest_of_each_stage().last():
            return _version(latest)
        raise ledger.Missing(f"Latest version not found for model {model}.")
    if given.alias not in model.aliases:
        raise Refusal(f"Registered model alias {given.alias} not found.")
    return _version(ledger.version_of(model, model.aliases[given.alias]))


@call("POST", "registered-models/alias")
def set_alias(caller: Caller, given: VersionAlias) -> None:
    _change_version(caller, given, add_aliases=[given.alias])


@call("DELETE", "registered-models/alias")
def delete_alias(caller: Caller, given: OfAlias) -> None:
    model = caller.model(given.name)
    actions.check_editor(caller.user, model.namespace)
    if number := model.aliases.get(given.alias):
        changes = VersionChanges(remove_aliases=[given.alias])
        actions.update_version(caller.user, model, number, changes)


@call("POST", "model-versions/create")
def create_version(caller: Caller, given: VersionCreation) -> Answer:
    new = NewVersion.model_validate({**dict(given), "tags": given.tag_values})
    return _version(actions.create_version(caller.user, caller.model(given.name), new))


@call("GET", "model-versions/get")
def get_version(caller: Caller, given: OfVersion) -> Answer:
    return _version(ledger.version_of(caller.model(given.name), given.version))


@call("GET", "model-versions/get-download-uri")
def get_download_uri(caller: Caller, given: OfVersion) -> Answer:
    version = ledger.version_of(caller.model(given.name), given.version)
    ledger.check_ready(version)
    if not version.location:
        raise Refusal(f"{version} has no source, since its job gave none. Set it on its page.")
    return {"artifact_uri": version.location}


@call("GET", "model-versions/search")
def search_versions(caller: Caller, given: Search) -> Answer:
    visible = shapes.version_rows(ModelVersion.objects.visible_to(caller.scope))
    rows, token = search.VERSIONS.page(visible, given)
    found = [shapes.of_version_row(*row) for row in rows]
    return {"model_versions": found, "next_page_token": token}


@call("PATCH", "model-versions/update")
def describe_version(caller: Caller, given: VersionDescribed) -> Answer:
    return _version(_change_version(caller, given, description=given.description))


@call("POST", "model-versions/transition-stage")
def move_version(caller: Caller, given: Transition) -> Answer:
    archive = given.archive_existing_versions
    return _version(_change_version(caller, given, stage=given.stage, archive_others=archive))


@call("DELETE", "model-versions/delete")
def delete_version(caller: Caller, given: OfVersion) -> None:
    actions.delete_version(caller.user, caller.model(given.name), given.version)


@call("POST", "model-versions/set-tag")
def tag_version(caller: Caller, given: VersionTag) -> None:
    _change_version(caller, given, tags={given.key: given.value})


@call("DELETE", "model-versions/delete-tag")
def untag_version(caller: Caller, given: VersionTag) -> None:
    _change_version(caller, given, tags={given.key: None})


def _change_model(caller: Caller, given: OfModel, **changes: Any) -> RegisteredModel:
    return actions.update_model(caller.user, caller.model(given.name), ModelChanges(**changes))


def _change_version(caller: Caller, given: OfVersion, **changes: Any) -> ModelVersion:
    model = caller.model(given.name)
    return actions.update_version(caller.user, model, given.version, VersionChanges(**changes))


def _model(row: RegisteredModel) -> Answer:
    return {"registered_model": shapes.of_model(row)}


def _version(row: ModelVersion) -> Answer:
    return {"model_version": shapes.of_version(row, row.model)}
