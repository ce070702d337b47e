"""What people do to models. Pages and MLflow's routes both call these."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import IntegrityError, transaction
from django.utils import timezone

from core import live
from core.errors import Clash, NotAllowed, Refusal
from jobs.kinds.base import Family
from jobs.models import Job
from jobs.status import Status
from models_registry import ledger
from models_registry.inputs import (
    MOST_ALIASES,
    MOST_TAGS,
    Changes,
    JobVersion,
    ModelChanges,
    NewModel,
    NewVersion,
    VersionChanges,
)
from models_registry.models import ModelVersion, RegisteredModel, Stage
from teams import audit
from teams.access import Role
from teams.models import Team, User


class NameTaken(Clash):
    def __init__(self, name: str, namespace: str) -> None:
        super().__init__(
            f"Registered Model (name={name}) already exists in {namespace}.", field="name"
        )


def namespaces_for(user: User) -> list[str]:
    """Those of the teams for which the user may register models."""
    teams = Team.objects.visible_to(user.access.scope).order_by("namespace")
    return [name for name in teams.values_list("namespace", flat=True) if may_edit(user, name)]


def may_edit(user: User, namespace: str) -> bool:
    return user.access.has_role(namespace, Role.MEMBER)


def check_editor(user: User, namespace: str) -> None:
    if not may_edit(user, namespace):
        raise NotAllowed(f"Only members of {namespace} may change its models.")


def may_delete(user: User, model: RegisteredModel) -> bool:
    if user.access.has_role(model.namespace, Role.ADMIN):
        return True
    is_own = user.access.may_control(model.namespace, model.owner_id)
    return is_own and not model.versions.exclude(owner=user).exists()


def create_model(user: User, given: NewModel) -> RegisteredModel:
    with audit.recording(user, "model.create", given.name, namespace=given.namespace):
        check_editor(user, given.namespace)
        if not Team.objects.filter(namespace=given.namespace).exists():
            raise Refusal(f"No team has the namespace “{given.namespace}”.", field="namespace")
        with _claiming(given.name, given.namespace):
            model = RegisteredModel.objects.create(owner=user, **dict(given))
            ledger.note(model, user, "Created")
            live.publish(model.topics)
    return model


def update_model(user: User, model: RegisteredModel, given: ModelChanges) -> RegisteredModel:
    with _changing(user, model, "model.update") as (model, done):
        done += _describe(model, given)
        if given.name is not None and given.name != model.name:
            done.append(f"Renamed from {model.name} to {given.name}")
            _rename(model, given.name)
        for text in done:
            ledger.note(model, user, text)
    return model


def delete_model(user: User, model: RegisteredModel) -> None:
    with _changing(user, model, "model.delete") as (model, _):
        if not may_delete(user, model):
            raise NotAllowed("Only a team admin, or whoever made all of it, may delete a model.")
        model.delete()


def create_version(user: User, model: RegisteredModel, given: NewVersion) -> ModelVersion:
    with _changing(user, model, "model.version.create") as (model, done):
        version = ModelVersion(location=_locate(user, model, given.source), **dict(given))
        ledger.add_version(model, user, version)
        done.append(f"version {version.number}")
    return version


def check_registrable(user: User, job: Job) -> None:
    check_editor(user, job.namespace)
    if job.status != Status.SUCCEEDED or job.kind.family != Family.TRAINING:
        raise Clash("Only a training job that has succeeded can be registered.")


def register_job(user: User, job: Job, given: JobVersion) -> ModelVersion:
    """Makes a version of what a job has trained, and the model too if it is new."""
    check_registrable(user, job)
    named = RegisteredModel.objects.filter(namespace=job.namespace, name=given.name)
    model = named.first() or create_model(user, NewModel(name=given.name, namespace=job.namespace))
    with _changing(user, model, "model.version.create") as (model, done):
        Job.objects.select_for_update().only("pk").get(pk=job.pk)
        if made := ModelVersion.objects.filter(job=job).first():
            raise Clash(f"{job} is registered already, as {made}.")
        location = _locate(user, model, given.source)
        version = ModelVersion(job=job, location=location, **given.model_dump(exclude={"name"}))
        ledger.add_version(model, user, version)
        done.append(f"version {version.number}, by the job {job.pk}")
    return version


def update_version(
    user: User, model: RegisteredModel, number: int, given: VersionChanges
) -> ModelVersion:
    with _changing(user, model, "model.version.update", number) as (model, done):
        version = ledger.version_of(model, number)
        done += _describe(version, given)
        if given.source:
            if version.source:
                raise Refusal("A version keeps its source. Register a new one.", field="source")
            version.source, version.location = given.source, _locate(user, model, given.source)
            done.append("Set the source")
        done += _point_aliases(version, given)
        if given.stage is not None:
            done += _move(user, version, given.stage, given.archive_others)
        for text in done:
            ledger.note(model, user, text, number)
        if done:
            version.updated_at = model.updated_at
            version.save()
    return version


def delete_version(user: User, model: RegisteredModel, number: int) -> None:
    with _changing(user, model, "model.version.delete", number) as (model, _):
        version = ledger.version_of(model, number)
        if not user.access.may_control(model.namespace, version.owner_id):
            raise NotAllowed("Only a team admin, or whoever made it, may delete a version.")
        for alias in version.aliases:
            del model.aliases[alias]
        version.delete()
        ledger.note(model, user, "Deleted", number)


@contextmanager
def _changing(
    user: User, model: RegisteredModel, action: str, number: int | None = None
) -> Iterator[tuple[RegisteredModel, list[str]]]:
    """Checks, locks and audits. Yields the current row, and a list for what was done to it."""
    subject = model.name if number is None else f"{model.name} v{number}"
    with audit.recording(user, action, subject, namespace=model.namespace) as done:
        check_editor(user, model.namespace)
        with ledger.editing(model.pk) as current:
            yield current, done


@contextmanager
def _claiming(name: str, namespace: str) -> Iterator[None]:
    try:
        with transaction.atomic():
            yield
    except IntegrityError:
        raise NameTaken(name, namespace) from None


def _rename(model: RegisteredModel, name: str) -> None:
    old = ledger.numbering_of(model.namespace, model.name)
    model.name = name
    with _claiming(name, model.namespace):
        model.save()
    new = ledger.numbering_of(model.namespace, name)
    own = model.former_names.pop(name, 0)
    if model.versions.filter(number__gt=own, number__lte=new.last).exists():
        raise Refusal(
            f"Another model has had the name “{name}”, with versions up to {new.last}. "
            "Its jobs and services would be taken for this one's, so choose another name.",
            field="name",
        )
    model.former_names[old.name] = old.last
    new.last = max(new.last, old.last)
    new.save()


def _describe(row: RegisteredModel | ModelVersion, given: Changes) -> Iterator[str]:
    """Names tags but not their values, which the audit log must not hold."""
    if given.description is not None and given.description != row.description:
        row.description = given.description
        yield "Changed the description"
    changed = {key: value for key, value in given.tags.items() if value != row.tags.get(key)}
    row.tags = {key: value for key, value in (row.tags | changed).items() if value is not None}
    if changed and len(row.tags) > MOST_TAGS:
        raise Refusal(f"There may be {MOST_TAGS:,} tags at most.", field="tags")
    for key, value in changed.items():
        yield f"{'Removed' if value is None else 'Set'} the tag {key}"


def _point_aliases(version: ModelVersion, given: VersionChanges) -> Iterator[str]:
    aliases = version.model.aliases
    for alias in given.remove_aliases:
        if aliases.get(alias) == version.number:
            del aliases[alias]
            yield f"Removed the alias {alias}"
    for alias in given.add_aliases:
        ledger.check_ready(version, "add_aliases")
        before, aliases[alias] = aliases.get(alias), version.number
        if len(aliases) > MOST_ALIASES:
            raise Refusal(f"A model may have {MOST_ALIASES:,} aliases at most.")
        if before != version.number:
            yield f"Took the alias {alias}" + (f" from v{before}" if before else "")


def _move(user: User, version: ModelVersion, stage: Stage, archive_others: bool) -> Iterator[str]:
    if stage.is_active:
        ledger.check_ready(version, "stage")
    elif archive_others:
        raise Refusal(
            f"Others can be archived only on a move to Staging or Production, not to {stage}.",
            field="stage",
        )
    if archive_others:
        others = version.model.versions.filter(stage=stage).exclude(pk=version.pk)
        for number in others.values_list("number", flat=True):
            ledger.note(version.model, user, f"Moved from {stage} to {Stage.ARCHIVED}", number)
        if archived := others.update(stage=Stage.ARCHIVED, updated_at=timezone.now()):
            yield f"Archived {archived} more in {stage}"
    if stage != version.stage:
        yield f"Moved from {version.stage} to {stage}"
        version.stage = stage


def _locate(user: User, model: RegisteredModel, source: str) -> str:
    """A copy of a version has the original's files. One of the same team is meant first."""
    if not (copied := re.fullmatch(r"models:/([^/]+)/([0-9]{1,9})", source)):
        if re.match(r"models:/[^/@]+[/@].", source):  # an alias or a stage, which would move
            raise Refusal("Give the version by its number: models:/NAME/7.", field="source")
        return source
    seen = ModelVersion.objects.visible_to(user.access.scope)
    named = seen.filter(model__name=copied[1], number=copied[2])
    found = list(named.filter(model__namespace=model.namespace) or named)
    if len(found) != 1:
        raise Refusal(f"{source} is not exactly one of your teams' versions.", field="source")
    ledger.check_ready(found[0], "source")
    return found[0].location
