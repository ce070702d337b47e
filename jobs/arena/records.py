"""The labels by which Arena finds a job, and the ConfigMap from which it deletes one."""

from contextlib import suppress

from cluster.errors import NotFound
from cluster.gateway import kubernetes
from cluster.resources import CONFIG_MAPS, SERVICES, JsonObject, Resource
from jobs import kinds, owners
from jobs.kinds.arena import release_of
from jobs.kinds.base import Manifest, Site, compact
from jobs.kinds.spec import JobSpec
from jobs.kinds.tensorboard import DEPLOYMENTS
from jobs.manifests import as_yaml
from jobs.models import Job
from teams.models import User

RECORD_LABELS = {"createdBy": "arena"}
TOTAL_GPUS = "requestGPUsOfJobOwner"

# What Arena's training charts make beside a job, but for Secrets, which GPUDeck never reads
SIDE_RESOURCES = (CONFIG_MAPS, DEPLOYMENTS, SERVICES)


def enrol(manifests: list[Manifest], spec: JobSpec, user: User, site: Site) -> list[Manifest]:
    """Marks a job of a resource that Arena knows, and returns its record."""
    resource, main = manifests[0]
    listing = kinds.BY_TYPE[spec.type].arena_listing
    if not listing or listing.resource != resource:
        return []
    kind = kinds.BY_RESOURCE[resource.name]
    of_pods = kind.pod_metadata(main, site)
    marked = [main["metadata"], *of_pods]
    labels = [each.setdefault("labels", {}) for each in marked]
    names = {"app": listing.app, "release": spec.release}
    if any(each.get(key, ours) != ours for each in labels for key, ours in names.items()):
        return []  # its author uses these labels for something else
    owner = compact({owners.UID_LABEL: owners.uid_of(user.kubernetes_name)})
    gpus = kind.report(main).requested_gpus
    for metadata in marked:
        metadata["labels"] |= {**names, "createdBy": listing.created_by, **owner}
        metadata.setdefault("annotations", {}).update(
            compact({owners.NAME_ANNOTATION: user.kubernetes_name, TOTAL_GPUS: str(gpus)})
        )
    for metadata in of_pods[:1]:
        metadata["labels"] |= listing.chief_labels
    record = CONFIG_MAPS.manifest(
        {
            "name": listing.record_of(spec.release),
            "namespace": spec.namespace,
            "labels": {**RECORD_LABELS, **owner, **site.labels},
        },
        data={
            "app": "\n".join(_entry(each, body["metadata"]["name"]) for each, body in manifests),
            # Arena never reads this, and anyone who may read ConfigMaps does.
            "values": as_yaml([{"trainingType": listing.app}]),
        },
    )
    return [Manifest(CONFIG_MAPS, record)]


def remove_listed(job: Job) -> None:
    """Removes what Arena made beside a job. Anyone may have edited the record that lists it."""
    listing = job.kind.arena_listing
    if not listing or job.definition.spec:
        return
    serving = job.report.serving
    release = release_of(serving.name, serving.version) if serving else job.name
    record = _find(CONFIG_MAPS, job, listing.record_of(release))
    if not record or not _has_labels(record, RECORD_LABELS):
        return
    entries = record.get("data", {}).get("app", "").split()
    if _entry(listing.resource, job.name) not in entries:
        return  # a Cron's record has the same name
    resources = {_entry(each, ""): each for each in SIDE_RESOURCES}
    for entry in dict.fromkeys(entries[:100]):
        prefix, slash, name = entry.partition("/")
        resource = resources.get(prefix + slash)
        if resource and f"{name}-".startswith(f"{release}-"):
            found = _find(resource, job, name)
            if found and _has_labels(found, {"release": release, "app": listing.app}):
                _delete(resource, job, found)
    _delete(CONFIG_MAPS, job, record)


def _entry(resource: Resource, name: str) -> str:
    return f"{resource.kind.lower()}.{resource.group}".rstrip(".") + f"/{name}"


def _find(resource: Resource, job: Job, name: str) -> JsonObject | None:
    """Leaves out what belongs to another object."""
    with suppress(NotFound):
        found = kubernetes().get(resource, job.namespace, name)
        if all(each["uid"] == job.uid for each in found["metadata"].get("ownerReferences", [])):
            return found
    return None


def _has_labels(body: JsonObject, labels: dict[str, str]) -> bool:
    return bool(labels.items() <= body["metadata"].get("labels", {}).items())


def _delete(resource: Resource, job: Job, body: JsonObject) -> None:
    metadata = body["metadata"]
    kubernetes().delete(resource, job.namespace, metadata["name"], uid=metadata["uid"])
