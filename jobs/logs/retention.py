"""Keeps saved logs within their limits. A reader marks the place of what was dropped."""

from datetime import timedelta

from django.conf import settings
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from jobs.models import LogPart

MOST_AT_ONCE = 2000


def explanation() -> str:
    return (
        f"Lines were dropped here: of each container, the start and the latest "
        f"{settings.LOG_MEBIBYTES:,} MiB are kept, for {settings.LOG_DAYS:,} days."
    )


def trim(newest: LogPart) -> None:
    """The first part stays, since a job prints its settings there."""
    if (excess := newest.bytes_so_far - settings.LOG_MEBIBYTES * 2**20) > 0:
        _drop(LogPart.objects.filter(run=newest.run, number__gt=0, bytes_so_far__lte=excess))


def expire() -> None:
    _drop(LogPart.objects.filter(saved_at__lt=timezone.now() - timedelta(settings.LOG_DAYS)))


def _drop(parts: QuerySet[LogPart]) -> None:
    dropped = list(parts.exclude(file="").order_by("saved_at")[:MOST_AT_ONCE])
    for part in dropped:
        part.file.delete(save=False)
    rows = LogPart.objects.filter(pk__in=[part.pk for part in dropped])
    rows.update(file="")
    # The last row of a log stays, to say where the next part takes up.
    later = LogPart.objects.filter(run=OuterRef("run"), number__gt=OuterRef("number"))
    rows.filter(Exists(later)).delete()
