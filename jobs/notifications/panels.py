from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

from django.db.models import QuerySet

from core import live
from core.panels import Panel
from core.prepared import Prepared
from jobs.notifications.models import Notification
from teams.access import Scope
from teams.models import User

MOST_SHOWN = 100


@dataclass(frozen=True)
class OwnPanel(Panel):
    user_id: int
    scope: Scope

    @classmethod
    def of(cls, user: User) -> Self:
        return cls(user.pk, user.access.scope)

    def topics(self) -> set[str]:
        return {Notification.topic_of(self.user_id)}

    @property
    def notifications(self) -> QuerySet[Notification]:
        """All are of the user's own jobs, but they may have left the team since."""
        own = Notification.objects.filter(user=self.user_id)
        return (
            own
            if self.scope.everything
            else own.filter(news__job__namespace__in=self.scope.namespaces)
        )


@dataclass(frozen=True)
class Bell(OwnPanel):
    template = "jobs/notifications/bell.html"

    def context(self) -> dict[str, Any]:
        return {"unread": len(_unread(self)())}


@lru_cache(maxsize=256)
def _unread(bell: Bell) -> Prepared[tuple[int]]:
    """Every page has a bell."""
    return Prepared(lambda: bell.notifications.filter(is_read=False).values_list("pk")[:MOST_SHOWN])


@dataclass(frozen=True)
class Inbox(OwnPanel):
    template = "jobs/notifications/inbox.html"

    def context(self) -> dict[str, Any]:
        latest = self.notifications.select_related("news__job").order_by("-news__at", "-pk")
        return {"notifications": list(latest[:MOST_SHOWN])}


def mark_read(user: User, up_to: int) -> None:
    """What has come since the user looked stays unread."""
    Notification.objects.filter(user=user, is_read=False, pk__lte=up_to).update(is_read=True)
    live.publish([Notification.topic_of(user.pk)])
