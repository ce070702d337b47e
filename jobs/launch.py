"""Creates and removes a job's objects. Either can be repeated, and touches only what is ours."""

from contextlib import suppress

from cluster.errors import ClusterError, Conflict, Forbidden, NotFound, Unreachable
from cluster.gateway import kubernetes
from cluster.mirrors import registry
from cluster.models import Source
from cluster.resources import JsonObject, Resource
from core.errors import Clash, Refusal
from jobs import progress
from jobs.arena import records
from jobs.kinds.base import Manifest, reference_to
from jobs.models import Intent, Job
from jobs.secrecy import discreet
from jobs.signals import accepted

JOB_ID_LABEL = "gpudeck.io/job-id"


class PartlyRemoved(ClusterError):
    pass


def create_objects(job: Job) -> Job:
    main, *others = planned_for(job)
    created = _create(job, main)
    # Through this, deleting the job with kubectl removes the rest too.
    owner = reference_to(created)
    for other in others:
        other.body["metadata"]["ownerReferences"] = [owner]
        _create(job, other)
    with progress.editing(job.pk) as current:
        current.uid = owner["uid"]
        # If it was given up or stopped meanwhile, the intent has Celery remove what we have made.
        if current.intent != Intent.DISCARD:
            current.intent = Intent.CREATE if current.stopped_at else Intent.NONE
            accepted.send(Job, job=current)
    return current


def rehearse(manifests: list[Manifest]) -> None:
    """Has Kubernetes check a job now, rather than after hours in line."""
    for resource, body in manifests:
        path = resource.path(body["metadata"]["namespace"])
        with discreet(body), suppress(Conflict):  # the name may well be free by then
            kubernetes().json(
                "POST", path, query={"dryRun": "All", "fieldValidation": "Strict"}, body=body
            )


def remove_objects(job: Job) -> None:
    cluster = kubernetes()
    if job.uid and not job.removed_at:
        records.remove_listed(job)
        version = Source.objects.get(name=job.resource).version
        if version:
            resource = registry[job.resource].resource_at(version)
            cluster.delete(resource, job.namespace, job.name, uid=job.uid)
    # The garbage collector would get there too, but a job of the same name may come at once.
    left = {}
    for index, manifest in enumerate(planned_for(job)):
        name = manifest.body["metadata"]["name"]
        try:
            if found := _find(job, manifest):
                uid = found["metadata"]["uid"]
                if index == 0 and job.uid not in (None, uid):
                    return  # kubectl has made it anew, label and all, so it is another job
                cluster.delete(manifest.resource, job.namespace, name, uid=uid)
        except ClusterError as error:
            if isinstance(error, Unreachable) and not job.uid:
                raise
            left[f"the {manifest.resource.kind} “{name}”"] = error
    if left:
        raise PartlyRemoved(
            f"The job itself has left the cluster, but {' and '.join(left)} may still be there. "
            f"{str(next(iter(left.values()))).rstrip('.')}. Delete the job again to finish."
        )


def is_in_cluster(job: Job) -> bool:
    return _find(job, planned_for(job)[0]) is not None


def planned_for(job: Job) -> list[Manifest]:
    return [Manifest(Resource(**resource), body) for resource, body in job.definition.manifests]


def _create(job: Job, manifest: Manifest) -> JsonObject:
    try:
        with discreet([each.body for each in planned_for(job)]):
            return kubernetes().create(*manifest)
    except NotFound as error:
        raise Refusal(str(error), field="namespace") from error
    except Forbidden:
        # A quota on the number of objects is checked before the name, so it may be full of ours.
        with suppress(Forbidden):
            if found := _find(job, manifest):
                return found
        raise
    except Conflict as error:
        if found := _find(job, manifest):
            return found
        raise Clash(
            f"The cluster already has a {manifest.resource.kind} named "
            f"“{manifest.body['metadata']['name']}” in {job.namespace}.",
            field="name",
        ) from error


def _find(job: Job, manifest: Manifest) -> JsonObject | None:
    with suppress(NotFound):
        found = kubernetes().get(
            manifest.resource, job.namespace, manifest.body["metadata"]["name"]
        )
        if found["metadata"].get("labels", {}).get(JOB_ID_LABEL) == str(job.pk):
            return found
    return None
