"""Manifests as people read them."""

from collections.abc import Iterable
from typing import Any

import msgspec
import yaml

from cluster.resources import JsonObject
from jobs.models import Job
from jobs.policy.masking import has_mask, masked
from teams.models import User


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.Node:
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None)


_Dumper.add_representer(str, _represent_text)


def as_yaml(bodies: Iterable[JsonObject]) -> str:
    return yaml.dump_all(bodies, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=10_000)


def manifests_of(job: Job, viewer: User) -> list[JsonObject]:
    """The job's object as last seen in the cluster, then what we made beside it."""
    definition = job.definition
    made = [body for _, body in definition.manifests]
    bodies = [msgspec.json.decode(definition.latest), *made[1:]] if definition.latest else made
    return as_seen_by(viewer, job, bodies)


def spec_of(job: Job, viewer: User) -> JsonObject | None:
    return as_seen_by(viewer, job, job.definition.spec)


def hides_secrets(job: Job, viewer: User) -> bool:
    return has_mask(manifests_of(job, viewer))


def as_seen_by(viewer: User, job: Job, document: Any) -> Any:
    return document if viewer.pk == job.owner_id else masked(document)
