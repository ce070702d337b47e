"""From a spec to the manifests that this cluster would get."""

from collections.abc import Mapping
from typing import Any, NamedTuple
from uuid import UUID

from django.conf import settings

from cluster.models import Source
from core.errors import Refusal
from jobs import kinds
from jobs.importing import building
from jobs.importing.spec import ManifestSpec, from_stored
from jobs.kinds.base import Manifest, Site
from jobs.kinds.spec import JobSpec
from jobs.launch import JOB_ID_LABEL

PREVIEW_ID = UUID(int=0)


class Draft(NamedTuple):
    manifests: list[Manifest]
    warnings: dict[str, str]  # by field, for options that were chosen and may have no effect
    missing: str  # what to install, if the cluster cannot take the job

    def check_installed(self) -> None:
        if self.missing:
            raise Refusal(self.missing, field="type")


def current_site(job_id: UUID = PREVIEW_ID) -> Site:
    sources = Source.objects.exclude(name__in=settings.IGNORED_OPERATORS).exclude(version="")
    rows = list(sources.values_list("name", "version", "lacking"))
    return Site(
        labels={JOB_ID_LABEL: str(job_id)},
        served={name: version for name, version, _ in rows},
        lacking={name: lacking for name, _, lacking in rows},
    )


def restore(stored: Mapping[str, Any]) -> JobSpec:
    """The opposite of `JobSpec.chosen`, whether the job came as options or as manifests."""
    return from_stored(stored) if "manifests" in stored else kinds.parse_spec(stored)


def draft(spec: JobSpec, site: Site) -> Draft:
    if isinstance(spec, ManifestSpec):
        manifests = building.build(spec, site)
        return Draft(manifests, {}, missing_operator(manifests[0], site))
    manifests = kinds.build(spec, site)
    notes = kinds.notes(kinds.WITH_FORMS[spec.type], site)
    warnings = {field: note for field, note in notes.items() if kinds.is_set(spec, field)}
    return Draft(manifests, warnings, missing_operator(manifests[0], site))


def missing_operator(main: Manifest, site: Site) -> str:
    if site.serves(main.resource):
        return ""
    operator = kinds.BY_RESOURCE[main.resource.name].operator
    wanted = f"{main.resource.api_version} {main.resource.kind}"
    return f"This cluster does not serve {wanted}. A cluster admin has to install {operator}."
