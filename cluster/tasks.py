import logging
import time
from datetime import timedelta

from celery import shared_task
from django.conf import settings

from cluster import discovery
from cluster.errors import ClusterError
from cluster.gateway import kubernetes
from cluster.mirrors import registry
from cluster.models import Source
from cluster.notices import CELERY
from cluster.watching import Seen, Watch
from core import background

METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
WATCHER_LAG_SECONDS = 2

logger = logging.getLogger(__name__)


@shared_task
def heartbeat() -> None:
    """Shows that beat, Redis and a worker all do their part."""
    patience = timedelta(seconds=max(4 * settings.CLUSTER_POLL_SECONDS, 30))
    Source.objects.update_or_create(name=CELERY, defaults={"stale_after": patience})
    Source.objects.report(CELERY, Source.State.CURRENT)


@shared_task(throws=(ClusterError,))
@background.alone
def discover() -> None:
    discovery.discover()


@shared_task(throws=(ClusterError,))
@background.alone
def reconcile() -> None:
    """Asks the watcher to list again wherever the mirror has drifted from the cluster."""
    suspects = {}
    for source in Source.objects.filter(name__in=registry, state=Source.State.CURRENT):
        mirror = registry[source.name]
        path = mirror.resource_at(source.version).path(mirror.namespace)
        before = dict(mirror.versions())
        listing = Watch(kubernetes(), path, mirror.label_selector).list(METADATA_ONLY)
        real = {seen.uid: seen.resource_version for seen in listing if isinstance(seen, Seen)}
        differing = {uid for uid, _ in before.items() ^ real.items()} - source.unreadable.keys()
        if differing:
            suspects[source.name] = {uid: before.get(uid) for uid in differing}
    if suspects:
        time.sleep(WATCHER_LAG_SECONDS)
    for name, before_by_uid in suspects.items():
        # A row that has changed since is just busy. One that has not was missed.
        now = dict(registry[name].versions())
        if missed := sum(now.get(uid) == version for uid, version in before_by_uid.items()):
            logger.warning("%d of the mirrored %s differ from the cluster", missed, name)
            Source.objects.filter(name=name).update(needs_listing=True)
