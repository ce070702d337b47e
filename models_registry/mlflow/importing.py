"""Copies another registry into a team's. It only ever adds, so it is safe to repeat."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import msgspec
import urllib3
from django.db import transaction

from core.errors import Clash, Refusal
from models_registry import ledger
from models_registry.mlflow import shapes
from models_registry.mlflow.shapes import moment
from models_registry.models import ModelVersion, RegisteredModel, Stage, VersionStatus
from teams import audit

PAGE_SIZE = 1000


class Reply(msgspec.Struct):
    registered_models: list[shapes.Model] = []
    model_versions: list[shapes.Version] = []
    next_page_token: str = ""
    artifact_uri: str = ""


@dataclass
class Server:
    url: str
    headers: dict[str, str]
    pool: urllib3.PoolManager = field(default_factory=urllib3.PoolManager)

    def pages(self, subject: str, order_by: str) -> Iterator[Reply]:
        query = {"max_results": PAGE_SIZE, "order_by": order_by}
        yield (page := self.get(f"{subject}/search", **query))
        while page.next_page_token:
            yield (page := self.get(f"{subject}/search", **query, page_token=page.next_page_token))

    def get(self, call: str, **query: Any) -> Reply:
        address = f"{self.url.rstrip('/')}/api/2.0/mlflow/{call}"
        try:
            response = self.pool.request(
                "GET", address, fields=query, headers=self.headers, timeout=120, redirect=False
            )
            if response.status != 200:
                said = response.data.decode(errors="replace")
                raise Refusal(f"{address} answered {response.status}: {said!r:.200}")
            return msgspec.json.decode(response.data, type=Reply)
        except (urllib3.exceptions.HTTPError, msgspec.DecodeError) as error:
            raise Refusal(f"Could not read {address}: {error}") from error

    def location_of(self, version: shapes.Version) -> str:
        """Only this server knows what its `models:` addresses stand for."""
        if not version.source.startswith("models:"):
            return version.source
        call = "model-versions/get-download-uri"
        return self.get(call, name=version.name, version=version.version).artifact_uri


def copy(server: Server, namespace: str, say: Callable[[str], object]) -> int:
    """Returns how many models had to be left out. Each is copied whole, or not at all."""
    versions: dict[str, dict[int, shapes.Version]] = defaultdict(dict)
    count = 0
    for page in server.pages("model-versions", "creation_timestamp ASC"):
        for version in page.model_versions:
            versions[version.name][int(version.version)] = version
        count += len(page.model_versions)
        say(f"Read {count:,} versions")
    models = [
        m for page in server.pages("registered-models", "name") for m in page.registered_models
    ]
    left_out = 0
    for place, model in enumerate(models, 1):
        rows = [_version_row(each, server) for _, each in sorted(versions[model.name].items())]
        try:
            outcome = f"added {_store(model, rows, namespace):,} of {len(rows):,} versions"
        except Clash as clash:
            outcome, left_out = f"left out. {clash}", left_out + 1
        say(f"[{place}/{len(models)}] {model.name}: {outcome}")
    return left_out


def _version_row(version: shapes.Version, server: Server) -> ModelVersion:
    return ModelVersion(
        number=int(version.version),
        description=version.description,
        source=version.source,
        location=server.location_of(version),
        run_id=version.run_id,
        run_link=version.run_link,
        tags={tag.key: tag.value for tag in version.tags},
        stage=Stage(version.current_stage),
        status=VersionStatus(version.status),
        status_message=version.status_message,
        author=version.user_id,
        created_at=moment(version.creation_timestamp),
        updated_at=moment(version.last_updated_timestamp),
    )


@transaction.atomic
def _store(theirs: shapes.Model, versions: list[ModelVersion], namespace: str) -> int:
    ours, is_new = _find_or_create(theirs, namespace)
    with ledger.editing(ours.pk) as model:
        numbering = ledger.numbering_of(namespace, model.name)
        if is_new and versions and versions[0].number <= numbering.last:
            raise Clash(f"An earlier model of this name has used numbers up to {numbering.last}.")
        made_at = dict(model.versions.values_list("number", "created_at"))
        for version in versions:
            if made_at.get(version.number, version.created_at) != version.created_at:
                raise Clash(f"Another version {version.number} has been registered here.")
            version.model = model
        added = ModelVersion.objects.bulk_create(v for v in versions if v.number > numbering.last)
        if added or is_new:
            numbers = {version.number for version in added}
            for alias in theirs.aliases:
                if int(alias.version) in numbers:
                    model.aliases.setdefault(alias.alias, int(alias.version))
            numbering.last = max(numbers, default=numbering.last)
            numbering.save()
            model.updated_at = max(model.updated_at, moment(theirs.last_updated_timestamp))
            text = f"Imported from MLflow, versions: {len(added):,}"
            model.history.create(text=text)
            audit.record(None, "model.import", model.name, namespace=namespace, detail=text)
    return len(added)


def _find_or_create(theirs: shapes.Model, namespace: str) -> tuple[RegisteredModel, bool]:
    """Its time of creation tells an earlier copy, even a renamed one, from a namesake."""
    team, created_at = (
        RegisteredModel.objects.filter(namespace=namespace),
        moment(theirs.creation_timestamp),
    )
    for copied in team.filter(created_at=created_at):
        if theirs.name in (copied.name, *copied.former_names):
            return copied, False
    if team.filter(name=theirs.name).exists():
        raise Clash("The team has another model of this name. Rename the one in MLflow.")
    return team.create(
        namespace=namespace,
        name=theirs.name,
        description=theirs.description,
        tags={tag.key: tag.value for tag in theirs.tags},
        created_at=created_at,
        updated_at=moment(theirs.last_updated_timestamp),
    ), True
