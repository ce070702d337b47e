"""A job that came as manifests. It is submitted, stored and submitted again like any spec."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

import pydantic
from django.utils.crypto import get_random_string

from cluster.resources import CONFIG_MAPS, SERVICES, JsonObject, Resource
from core.errors import Refusal
from core.validation import problems_by_field
from jobs import kinds
from jobs.importing.cleaning import cleaned
from jobs.kinds import gang, values
from jobs.kinds.base import Manifest
from jobs.kinds.spec import JobSpec

COMPANIONS = (CONFIG_MAPS, SERVICES, gang.VOLCANO_GROUPS, gang.COSCHEDULING_GROUPS)
JOB_RESOURCES = [resource for kind in kinds.KINDS for resource in kind.resources]
MOST_OBJECTS = 20
NAME_LETTERS = "bcdfghjklmnpqrstvwxz2456789"  # Kubernetes' own, which spell no words


class ManifestSpec(JobSpec):
    name: Annotated[values.ObjectName, pydantic.StringConstraints(max_length=63)]
    manifests: list[JsonObject]

    def objects(self) -> list[Manifest]:
        """Fresh copies, the job's own first, under the names that they came with."""
        return _sorted(self.manifests)


def from_objects(bodies: Sequence[Any], namespace: str, name: str = "") -> ManifestSpec:
    objects = _sorted(bodies)
    resource, main = objects[0]
    with well_formed(resource.kind):
        metadata = main["metadata"]
        given = {
            "type": kinds.type_of(resource.name, metadata.get("labels", {})),
            "name": name or metadata["name"],
            "namespace": namespace,
            "manifests": [body for _, body in objects],
        }
    try:
        return ManifestSpec.model_validate(given)
    except pydantic.ValidationError as error:
        field, problems = next(iter(problems_by_field(error).items()))
        raise Refusal(f"The job's {field}: {problems[0]}") from error


def from_stored(stored: Mapping[str, Any]) -> ManifestSpec:
    """The manifests say what type it is, whatever the caller does."""
    spec = ManifestSpec.model_validate(stored)
    read = from_objects(spec.manifests, spec.namespace, spec.name)
    return spec.model_copy(update={"type": read.type, "manifests": read.manifests})


@contextmanager
def well_formed(kind: str) -> Iterator[None]:
    """Kinds read their objects trustingly. Inside this, a wrong shape is the author's mistake."""
    try:
        yield
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else f"{error!s:.200}"
        if isinstance(error, AttributeError | TypeError):
            cause = f"a field holds the wrong sort of value ({cause})"
        raise Refusal(f"This {kind} is malformed: {cause}.") from error


def _sorted(bodies: Sequence[Any]) -> list[Manifest]:
    if len(bodies) > MOST_OBJECTS:
        raise Refusal(f"A job may come with {MOST_OBJECTS} objects, and these are {len(bodies)}.")
    objects = [_manifest(body) for body in bodies]
    if len({(each.resource, each.body["metadata"]["name"]) for each in objects}) < len(objects):
        raise Refusal("These manifests hold the same object twice.")
    jobs = [each for each in objects if each.resource in JOB_RESOURCES]
    for resource, body in jobs:
        with well_formed(resource.kind):
            if not kinds.BY_RESOURCE[resource.name].is_job(body["metadata"].get("labels", {})):
                how = "It counts as a service only with Arena's label servingType."
                raise Refusal(f"This {resource.kind} cannot be imported. {how}")
    if len(jobs) != 1:
        found = f"{len(jobs)} jobs" if jobs else "no job"
        raise Refusal(f"These manifests hold {found}. Import one job at a time.")
    return jobs + [each for each in objects if each.resource in COMPANIONS and not _is_record(each)]


def _manifest(given: Any) -> Manifest:
    resource, body = _resource_of(given), cleaned(given)
    body["kind"] = resource.kind
    with well_formed(resource.kind):
        metadata = body["metadata"]
        if prefix := metadata.pop("generateName", None):
            metadata.setdefault("name", prefix[:44] + get_random_string(5, NAME_LETTERS))
        if not re.fullmatch(values.SUBDOMAIN, metadata["name"]):
            advice = "use small letters, digits and hyphens"
            raise Refusal(f"“{metadata['name']:.80}” cannot name a {resource.kind}: {advice}.")
    return Manifest(resource, body)


def _is_record(manifest: Manifest) -> bool:
    """`arena delete` hands a record's lines to a shell, so a job gets only ours."""
    with well_formed(manifest.resource.kind):
        return bool(manifest.body["metadata"].get("labels", {}).get("createdBy") == "arena")


def _resource_of(body: Any) -> Resource:
    if not (isinstance(body, dict) and body.get("apiVersion") and body.get("kind")):
        raise Refusal("This is not a Kubernetes object: it needs an apiVersion and a kind.")
    kind, version = body["kind"], body["apiVersion"]
    wanted = str(kind).strip().lower()
    known = [each for each in (*JOB_RESOURCES, *COMPANIONS) if each.kind.lower() == wanted]
    if not known:
        names = ", ".join(dict.fromkeys(each.kind for each in JOB_RESOURCES))
        raise Refusal(
            f"The kind {kind!s:.50} cannot be imported. Give one job ({names}), "
            "with its ConfigMaps, Services and PodGroups if it has any."
        )
    for resource in known:
        if resource.api_version == version:
            return resource
    versions = " or ".join(dict.fromkeys(each.api_version for each in known))
    raise Refusal(f"{kind} must be {versions}, and this one is {version!s:.50}.")
