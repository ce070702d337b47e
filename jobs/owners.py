"""Gives jobs that were made with Arena to the user who has their maker's Kubernetes name.

A job that came through GPUDeck has no `arena_uid`, so no label can change its owner.
"""

import hashlib
from collections.abc import Iterable
from typing import Any

from django.dispatch import receiver

from cluster.objects import Metadata
from core import live
from jobs import progress
from jobs.models import Job
from teams.models import User
from teams.signals import kubernetes_name_changed

UID_LABEL = "arena.kubeflow.org/uid"
NAME_ANNOTATION = "arena.kubeflow.org/username"


def arena_uid_of(metadata: Metadata) -> str:
    return metadata.labels.get(UID_LABEL) or uid_of(metadata.annotations.get(NAME_ANNOTATION, ""))


def uid_of(name: str) -> str:
    return name and hashlib.md5(name.encode(), usedforsecurity=False).hexdigest()


def users_by_arena_uid() -> dict[str, User]:
    named = User.objects.filter(kubernetes_name__gt="").only("username", "kubernetes_name")
    return {uid_of(user.kubernetes_name): user for user in named}


def link(jobs: Iterable[Job]) -> None:
    """Sets the owners of jobs that are about to be saved."""
    if ownerless := [job for job in jobs if job.arena_uid and not job.owner_id]:
        users = users_by_arena_uid()
        for job in ownerless:
            job.owner = users.get(job.arena_uid)


@receiver(kubernetes_name_changed)
def _link_again(user: User, **_: Any) -> None:
    from_arena = Job.objects.exclude(arena_uid="").only("namespace")
    former = from_arena.filter(owner=user)
    current = from_arena.filter(arena_uid=uid_of(user.kubernetes_name))
    progress.announce([*former, *current])
    former.update(owner=None)
    current.update(owner=user)
    live.publish([user.topic])
