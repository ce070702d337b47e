"""Reading the audit log. Nothing counts or skips rows, so only a rare word reads all of it."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time
from typing import Annotated

from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from pydantic import AfterValidator, Field

from core.errors import NotAllowed
from core.queries import Query
from core.spreadsheets import ROWS_PER_CHUNK, Row, csv_download
from core.words import with_words
from teams import audit
from teams.models import AuditEntry, User

SEARCHED = ("subject", "detail", "actor", "action", "namespace", "address")
HEADER = ("time (UTC)", "actor", "address", "action", "namespace", "subject", "detail", "outcome")

Lower = Annotated[str, AfterValidator(str.lower)]


class AuditFilter(Query):
    q: str = Field("", description="Words that the entry must contain.")
    actor: str = Field("", description="A user name.")
    action: Lower = Field("", description="Such as `job.submit`.")
    namespace: Lower = ""
    refused: bool = Field(False, description="List only refusals.")
    since: date | None = Field(None, description="The first day, in UTC.")
    until: date | None = Field(None, description="The last day, in UTC.")

    def apply(self, reader: User) -> QuerySet[AuditEntry]:
        """The newest first."""
        entries = _readable_by(reader).order_by("-id")
        exact = {
            "actor": _as_stored(self.actor),
            "action": self.action,
            "namespace": self.namespace,
            "is_refused": self.refused,
        }
        entries = entries.filter(**{field: value for field, value in exact.items() if value})
        entries = entries.filter(with_words(self.q, *SEARCHED))
        # Days become a range of ids, which every index ends in.
        if self.since:
            later = AuditEntry.objects.filter(at__gte=datetime.combine(self.since, time.min, UTC))
            entries = entries.filter(id__gte=later.order_by("at").values("id")[:1])
        if self.until:
            earlier = AuditEntry.objects.filter(at__lte=datetime.combine(self.until, time.max, UTC))
            entries = entries.filter(id__lte=earlier.order_by("-at").values("id")[:1])
        return entries


def export(reader: User, query: AuditFilter) -> StreamingHttpResponse:
    entries = query.apply(reader)
    audit.record(reader, "audit.export", "", detail=query.link().removeprefix("?"))
    return csv_download("audit.csv", HEADER, _rows(entries))


def _readable_by(reader: User) -> QuerySet[AuditEntry]:
    if reader.is_superuser:
        return AuditEntry.objects.all()
    if not reader.access.led_namespaces:
        raise NotAllowed("Only site admins and team admins may read the audit log.")
    return AuditEntry.objects.filter(namespace__in=reader.access.led_namespaces)


def _as_stored(username: str) -> str:
    user = username and User.objects.filter(username__iexact=username).first()
    return user.username if user else username


def _rows(entries: QuerySet[AuditEntry]) -> Iterator[Row]:
    columns = entries.values_list(
        "id", "at", "is_refused", "actor", "address", "action", "namespace", "subject", "detail"
    )
    chunk = list(columns[:ROWS_PER_CHUNK])
    while chunk:
        for _, at, is_refused, *texts in chunk:
            yield (f"{at:%Y-%m-%d %H:%M:%S}", *texts, "refused" if is_refused else "done")
        chunk = list(columns.filter(id__lt=chunk[-1][0])[:ROWS_PER_CHUNK])
