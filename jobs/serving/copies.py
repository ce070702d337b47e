"""A copy of a service is its next version."""

from copy import deepcopy
from itertools import count

from cluster.resources import JsonObject
from jobs.importing.renaming import mappings_in
from jobs.kinds.arena import release_of
from jobs.kinds.serving.base import NAME, VERSION
from jobs.models import Job
from jobs.serving.versions import serving_of


def as_next_version(job: Job, source: JsonObject) -> JsonObject:
    """`source` has a free name. Only a service without versions needs it."""
    old = serving_of(job)
    name, version = (old.name, _free_version(job)) if old.version else (source["name"], "")
    if "manifests" not in source:
        return source | ({"name": name, "version": version} if version else {})
    # With the original's labels, its pods would take the original's requests.
    renamed = {
        NAME: (old.name, name),
        "serviceName": (old.name, name),
        VERSION: (old.version, version),
        "release": (release_of(old.name, old.version), release_of(name, version)),
    }
    copy = deepcopy(source)
    for mapping in mappings_in(copy["manifests"]):
        mapping |= {key: new for key, (was, new) in renamed.items() if mapping.get(key) == was}
    return copy


def _free_version(job: Job) -> str:
    past = Job.objects.filter(namespace=job.namespace, service=job.service)
    taken = {serving_of(each).version for each in past}
    return next(free for number in count(2) if (free := f"v{number}") not in taken)
