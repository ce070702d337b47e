"""Models and versions as MLflow's JSON has them."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

import msgspec

from models_registry.models import ModelVersion, RegisteredModel

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MILLISECOND = timedelta(milliseconds=1)


class Shape(msgspec.Struct, omit_defaults=True, kw_only=True):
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
    return Version(
        name=model.name,
        version=str(row.number),
        creation_timestamp=_timestamp(row.created_at),
        last_updated_timestamp=_timestamp(row.updated_at),
        current_stage=row.stage,
        status=row.status,
        status_message=row.status_message,
        description=row.description,
        user_id=row.author,
        source=row.source,
        run_id=row.run_id,
        run_link=row.run_link,
        tags=_tags(row.tags),
        aliases=model.aliases_of(row.number),
    )


def of_models(rows: Iterable[RegisteredModel]) -> list[Model]:
    shaped = {row.pk: (row, _of_model(row)) for row in rows}
    for version in ModelVersion.objects.latest_of_each_stage(shaped):
        row, shape = shaped[version.model_id]
        shape.latest_versions.append(of_version(version, row))
    return [shape for _, shape in shaped.values()]


def _of_model(row: RegisteredModel) -> Model:
    return Model(
        name=row.name,
        creation_timestamp=_timestamp(row.created_at),
        last_updated_timestamp=_timestamp(row.updated_at),
        description=row.description,
        tags=_tags(row.tags),
        aliases=[Alias(alias, str(number)) for alias, number in sorted(row.aliases.items())],
    )


def _tags(tags: dict[str, str]) -> list[Tag]:
    return [Tag(key, value) for key, value in sorted(tags.items())]


def _timestamp(at: datetime) -> int:
    return (at - EPOCH) // MILLISECOND
