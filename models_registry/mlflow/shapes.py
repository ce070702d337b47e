"""Models and versions as MLflow's JSON has them."""

from collections import defaultdict
from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec
from django.db.models import QuerySet

from core.prepared import Prepared
from models_registry.models import ModelVersion, RegisteredModel, aliases_of

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MILLISECOND = timedelta(milliseconds=1)
VERSION_COLUMNS = (
    *("number", "created_at", "updated_at", "tags"),
    # These go into `Version` as they are, in its order.
    *("stage", "status", "status_message", "description", "author", "source", "run_id", "run_link"),
)

_latest_of = Prepared(lambda model: ModelVersion.objects.filter(model=model).latest_of_each_stage())


class Shape(msgspec.Struct, omit_defaults=True):
    pass


class Tag(Shape):
    key: str
    value: str = ""


class Alias(Shape):
    alias: str
    version: str


class Version(Shape):
    name: str
    version: str
    creation_timestamp: int
    last_updated_timestamp: int
    current_stage: str
    status: str
    status_message: str = ""
    description: str = ""
    user_id: str = ""
    source: str = ""
    run_id: str = ""
    run_link: str = ""
    tags: list[Tag] = []
    aliases: list[str] = []


class Model(Shape):
    name: str
    creation_timestamp: int
    last_updated_timestamp: int
    description: str = ""
    latest_versions: list[Version] = []
    tags: list[Tag] = []
    aliases: list[Alias] = []


def moment(timestamp: int) -> datetime:
    return EPOCH + timestamp * MILLISECOND


def of_version(row: ModelVersion, model: RegisteredModel) -> Version:
    own = (getattr(row, column) for column in VERSION_COLUMNS)
    return of_version_row(model.name, model.aliases, *own)


def version_rows(versions: QuerySet[ModelVersion]) -> QuerySet[ModelVersion, Any]:
    """For long lists, where model instances would take most of the time."""
    return versions.values_list("model__name", "model__aliases", *VERSION_COLUMNS)


def of_version_row(name: str, aliases: dict[str, int], *columns: Any) -> Version:
    number, created_at, updated_at, tags, *as_they_are = columns
    times = _timestamp(created_at), _timestamp(updated_at)
    version = Version(name, str(number), *times, *as_they_are)
    version.tags, version.aliases = _tags(tags), aliases_of(number, aliases)
    return version


def of_model(row: RegisteredModel) -> Model:
    return _of_model(row, _latest_of(row.pk))


def of_models(rows: Collection[RegisteredModel]) -> list[Model]:
    latest = defaultdict(list)
    for version in ModelVersion.objects.filter(model__in=rows).latest_of_each_stage():
        latest[version.model_id].append(version)
    return [_of_model(row, latest[row.pk]) for row in rows]


def _of_model(row: RegisteredModel, latest: list[ModelVersion]) -> Model:
    return Model(
        name=row.name,
        creation_timestamp=_timestamp(row.created_at),
        last_updated_timestamp=_timestamp(row.updated_at),
        description=row.description,
        latest_versions=[of_version(version, row) for version in latest],
        tags=_tags(row.tags),
        aliases=[Alias(alias, str(number)) for alias, number in sorted(row.aliases.items())],
    )


def _tags(tags: dict[str, str]) -> list[Tag]:
    return [Tag(key, value) for key, value in sorted(tags.items())]


def _timestamp(at: datetime) -> int:
    return (at - EPOCH) // MILLISECOND
