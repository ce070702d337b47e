"""Starts a new job from an old one's source, with only as much of it as the user may see."""

import re
from itertools import count, islice

import msgspec

from cluster.resources import JsonObject
from core.errors import Clash, Refusal
from jobs import drafts, submit
from jobs.importing.spec import from_objects, well_formed
from jobs.kinds.base import merged
from jobs.kinds.values import SHORTEST_NAME_LIMIT
from jobs.manifests import as_seen_by
from jobs.models import Job
from jobs.policy.masking import has_mask
from jobs.serving.copies import as_next_version
from teams.models import User

NAMES_AT_ONCE = 100


class HiddenValues(Refusal):
    def __init__(self) -> None:
        super().__init__(
            "It has secret values that are hidden from you, and a copy would reveal them. "
            "Give values of your own in their place."
        )


def source_for(job: Job, user: User) -> JsonObject:
    """A spec as `drafts.restore` takes it, under a free name. Secrets of others are masked."""
    source = job.definition.spec or _from_cluster(job)
    copy = as_seen_by(user, job, source) | {"name": free_name(job.namespace, job.name)}
    return as_next_version(job, copy) if job.service else copy


def rerun(job: Job, user: User, changes: JsonObject | None = None) -> Job:
    """`changes` are merged into the spec, where null brings back an option's default."""
    changes = changes or {}
    source = merged(source_for(job, user), changes)
    while True:
        if user.pk != job.owner_id and has_mask(source):
            raise HiddenValues
        try:
            return submit.submit(drafts.restore(source), user)
        except submit.NameTaken:  # a rerun at the same moment leaves the next name free
            tried, source = source, merged(source_for(job, user), changes)
            if source == tried:
                raise


def free_name(namespace: str, name: str) -> str:
    """`train`, then `train-r2` and `train-r3`. Past jobs keep their names, to be told apart."""
    stem = _stem(namespace, name)[: SHORTEST_NAME_LIMIT - len("-r1000")].rstrip("-.")
    candidates = (f"{stem}-r{number}" for number in count(2))
    while True:  # by whole names, since a prefix would be sought in all of the history
        names = list(islice(candidates, NAMES_AT_ONCE))
        jobs = Job.objects.filter(namespace=namespace, name__in=names)
        taken = set(jobs.values_list("name", flat=True))
        if free := next((each for each in names if each not in taken), None):
            return free


def _stem(namespace: str, name: str) -> str:
    """Only a name that follows an earlier job's is a rerun's: `deepseek-r1` is none."""
    if not (found := re.fullmatch(r"(.+)-r(\d+)", name)):
        return name
    stem, number = found[1], int(found[2])
    earlier = stem if number == 2 else f"{stem}-r{number - 1}"
    return stem if Job.objects.filter(namespace=namespace, name=earlier).exists() else name


def _from_cluster(job: Job) -> JsonObject:
    if not job.definition.latest:
        raise Clash("Its manifest is not known yet.")
    body = msgspec.json.decode(job.definition.latest)
    with well_formed(body["kind"]):
        body = job.object_kind.unsuspended(body)
    return from_objects([body], job.namespace).chosen()
