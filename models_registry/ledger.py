"""How a model's rows are written, whoever asks: locked, numbered, noted and announced."""

from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

from django.db import transaction
from django.utils import timezone

from core import live
from core.errors import Refusal
from core.prepared import Prepared
from models_registry.models import ModelVersion, Numbering, RegisteredModel
from teams.models import User

_versions_numbered = Prepared(lambda model, n: ModelVersion.objects.filter(model=model, number=n))


class Missing(Refusal):
    status = HTTPStatus.NOT_FOUND


@contextmanager
def editing(model_id: int) -> Iterator[RegisteredModel]:
    """Yields the locked model, then saves it. The lock guards its versions too."""
    with transaction.atomic():
        model = RegisteredModel.objects.select_for_update().filter(pk=model_id).first()
        if model is None:
            raise Missing("This model has just been deleted.")
        live.publish(model.topics)
        yield model
        if model.pk:  # or else the block deleted it
            model.save()


def note(model: RegisteredModel, actor: User | None, text: str, number: int | None = None) -> None:
    model.updated_at = timezone.now()
    model.history.create(actor=actor.username if actor else "", text=text, number=number)


def numbering_of(namespace: str, name: str) -> Numbering:
    return Numbering.objects.select_for_update().get_or_create(namespace=namespace, name=name)[0]


def add_version(model: RegisteredModel, owner: User | None, version: ModelVersion) -> None:
    """Inside `editing`, gives a new version the next number and saves it."""
    numbering = numbering_of(model.namespace, model.name)
    numbering.last += 1
    numbering.save()
    version.model, version.number = model, numbering.last
    version.owner, version.author = owner, owner.username if owner else ""
    version.save()
    note(model, owner, "Registered", version.number)


def version_of(model: RegisteredModel, number: int) -> ModelVersion:
    for version in _versions_numbered(model.pk, number):
        version.model = model
        return version
    raise Missing(f"Model Version (name={model}, version={number}) not found")


def check_ready(version: ModelVersion, field: str | None = None) -> None:
    if not version.is_ready:
        raise Refusal(f"{version} is not ready. {version.status_message}", field=field)
