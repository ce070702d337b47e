from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Self

from django.conf import settings
from django.db.models import Count
from django.db.models.functions import Lower
from django.http import QueryDict
from django.shortcuts import get_object_or_404

from core.listing import Listing
from core.panels import Panel
from core.words import with_words
from jobs.kinds.base import Family
from jobs.panels import ROWS_PER_PAGE, job_rows
from models_registry import actions, links
from models_registry.models import TOPIC, ModelVersion, RegisteredModel
from teams.access import Scope, topics_for
from teams.models import User
from teams.sockets import PanelConsumer

HISTORY_LENGTH = 100


class ListQuery(Listing):
    sorts = {"name": Lower("name"), "team": "namespace", "updated": "updated_at"}

    q: str = ""
    sort: str = "-updated"


class VersionsQuery(Listing):
    sorts = {"version": "number", "status": "status", "stage": "stage", "author": Lower("author")}

    sort: str = "-version"


def get_model(user: User, model_id: int) -> RegisteredModel:
    """To outsiders, a model does not exist."""
    return get_object_or_404(RegisteredModel.objects.visible_to(user.access.scope), pk=model_id)


def get_version(user: User, model_id: int, number: int) -> ModelVersion:
    return get_object_or_404(get_model(user, model_id).versions, number=number)


@dataclass(frozen=True)
class ModelList(Panel):
    template = "models_registry/panels/list.html"

    scope: Scope
    query: ListQuery

    def topics(self) -> set[str]:
        return self.scope.topics(TOPIC)

    def context(self) -> dict[str, Any]:
        words = with_words(self.query.q, "name", "description", "namespace", "tags", "aliases")
        found = RegisteredModel.objects.visible_to(self.scope).filter(words)
        page = self.query.page_of(found.order_by(*self.query.ordering))
        ids = [model.pk for model in page]
        latest: dict[int, dict[str, int]] = defaultdict(dict)
        newest = ModelVersion.objects.filter(model__in=ids).latest_of_each_stage()
        for model_id, stage, number in newest.values_list("model", "stage", "number"):
            latest[model_id][stage] = number
        counts = (
            ModelVersion.objects.filter(model__in=ids).values_list("model").annotate(Count("pk"))
        )
        return {"page": page, "latest": latest, "counts": dict(counts)}


@dataclass(frozen=True)
class ModelState(Panel):
    template = "models_registry/panels/model.html"

    id: int
    query: VersionsQuery
    may_edit: bool
    may_delete: bool

    @classmethod
    def of(cls, user: User, model: RegisteredModel, query: VersionsQuery) -> Self:
        may_edit = actions.may_edit(user, model.namespace)
        return cls(model.pk, query, may_edit, actions.may_delete(user, model))

    def topics(self) -> set[str]:
        return {RegisteredModel.topic_of(self.id)}

    def context(self) -> dict[str, Any]:
        if not (model := RegisteredModel.objects.filter(pk=self.id).first()):
            return {"model": None}
        versions = model.versions.order_by(*self.query.ordering)
        history = model.history.order_by("-pk")[:HISTORY_LENGTH]
        return {"model": model, "page": self.query.page_of(versions), "history": history}


@dataclass(frozen=True)
class VersionState(Panel):
    template = "models_registry/panels/version.html"

    model_id: int
    number: int
    namespace: str
    scope: Scope
    may_edit: bool
    may_delete: bool

    @classmethod
    def of(cls, user: User, version: ModelVersion) -> Self:
        access, namespace = user.access, version.model.namespace
        may = actions.may_edit(user, namespace), access.may_control(namespace, version.owner_id)
        return cls(version.model_id, version.number, namespace, access.scope, *may)

    def topics(self) -> set[str]:
        return {RegisteredModel.topic_of(self.model_id), topics_for("jobs", self.namespace)[-1]}

    def context(self) -> dict[str, Any]:
        versions = ModelVersion.objects.filter(model=self.model_id).select_related("model")
        if not (version := versions.filter(number=self.number).first()):
            return {"version": None}
        history = version.model.history.filter(number=self.number).order_by("-pk")
        return {
            "version": version,
            "history": history[:HISTORY_LENGTH],
            "makers": self._jobs(version, Family.TRAINING),
            "evaluations": self._jobs(version, Family.MODEL),
            "services": self._jobs(version, Family.SERVING),
            "may_start": self.may_edit and version.is_ready and not settings.READ_ONLY,
            "deploy_url": links.new_job_url(version, links.DEPLOY_TYPE),
            "evaluate_url": links.new_job_url(
                version, links.EVALUATE_TYPE, f"-v{self.number}-eval"
            ),
        }

    def _jobs(self, version: ModelVersion, family: Family) -> list[Any]:
        return job_rows(links.jobs_of(version, family, self.scope)[:ROWS_PER_PAGE])


class ModelsConsumer(PanelConsumer):
    def panels(self, user: User, query: QueryDict, **route: Any) -> list[Panel]:
        if "number" in route:
            return [VersionState.of(user, get_version(user, **route))]
        if route:
            return [ModelState.of(user, get_model(user, **route), VersionsQuery.parse(query))]
        return [ModelList(user.access.scope, ListQuery.parse(query))]


routes = [
    ModelsConsumer.at("ws/models/"),
    ModelsConsumer.at("ws/models/<int:model_id>/"),
    ModelsConsumer.at("ws/models/<int:model_id>/versions/<int:number>/"),
]
