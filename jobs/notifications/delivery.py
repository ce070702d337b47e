"""Sends what is due, on threads of its own, so that a dead recipient holds up no task.

A delivery is marked as sent before it goes out, and is due again only if it surely did not arrive.
"""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import NamedTuple

from django.db import connection, transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from cluster.models import Source
from cluster.resources import PODS
from jobs.notifications import carriers, news
from jobs.notifications.carriers import Message, Undelivered
from jobs.notifications.models import Delivery, Destination, News, Preferences
from teams.models import User

MESSAGES_PER_MINUTE = 5
MOST_TRIES = 7
FIRST_RETRY = timedelta(seconds=30)  # doubles each time

logger = logging.getLogger(__name__)


class Recipient(NamedTuple):
    user_id: int | None
    destination_id: int | None

    @property
    def deliveries(self) -> QuerySet[Delivery]:
        key = {"user": self.user_id} if self.user_id else {"destination": self.destination_id}
        return Delivery.objects.filter(**key)


_mail, _chat = ThreadPoolExecutor(2, "mail"), ThreadPoolExecutor(8, "chat")
_busy: set[Recipient] = set()
_choosing = threading.Lock()


def send_due() -> None:
    # What a listing turns up is gathered, and then goes as one message.
    if Source.objects.filter(state=Source.State.LISTING, name=PODS.name).exists():
        return
    due = Delivery.objects.filter(due_at__lte=timezone.now())
    with _choosing:
        for recipient in {*map(Recipient._make, due.values_list("user", "destination"))} - _busy:
            _busy.add(recipient)
            (_mail if recipient.user_id else _chat).submit(_serve, recipient)


def _serve(recipient: Recipient) -> None:
    try:
        while (taken := _take(recipient)) and _send(recipient, taken):
            pass
    except Exception:
        logger.exception("Could not notify %s", recipient)
    finally:
        connection.close()
        _busy.discard(recipient)


def _take(recipient: Recipient) -> list[Delivery]:
    """One delivery, or all that are due if sending them one by one would be a flood."""
    now, deliveries = timezone.now(), recipient.deliveries
    recent = deliveries.filter(tried_at__gt=now - timedelta(minutes=1))
    if (allowance := MESSAGES_PER_MINUTE - recent.values("tried_at").distinct().count()) <= 0:
        return []
    with transaction.atomic():
        due = deliveries.filter(due_at__lte=now).select_for_update(skip_locked=True)
        ids = list(due.order_by("pk").values_list("pk", flat=True))
        taken = Delivery.objects.filter(pk__in=ids if len(ids) > allowance else ids[:1])
        taken.update(due_at=None, tried_at=now, tries=F("tries") + 1)
    return list(
        taken.select_related("news__job__owner", "user", "destination__team").order_by("pk")
    )


def _send(recipient: Recipient, taken: list[Delivery]) -> bool:
    """Access is checked again, since a retry may come much later."""
    user, destination = taken[0].user, taken[0].destination
    try:
        if destination and not destination.team.is_isolated:
            send_to(destination, Message.of([each.news for each in taken]))
        elif user:
            _mail_to(user, [each.news for each in taken])
    except Undelivered as error:
        logger.warning("Could not notify %s: %s", user or destination, error)
        if user:
            Preferences.objects.update_or_create(user=user, defaults={"mail_error": str(error)})
        retry_at = timezone.now() + FIRST_RETRY * 2 ** (max(each.tries for each in taken) - 1)
        again = [
            each.pk for each in taken if each.tries < MOST_TRIES and not error.may_have_arrived
        ]
        Delivery.objects.filter(pk__in=again).update(due_at=retry_at)
        return False
    return True


def _mail_to(user: User, about: list[News]) -> None:
    if user.email and (allowed := [each for each in about if news.reader_of(each.job) == user]):
        carriers.send_mail(user.email, Message.of(allowed))
        Preferences.objects.filter(user=user).exclude(mail_error="").update(mail_error="")


def send_to(destination: Destination, message: Message) -> None:
    """Records how it went."""
    row = Destination.objects.filter(pk=destination.pk)
    try:
        carriers.send_chat(destination.url, message)
    except Undelivered as error:
        row.update(tried_at=timezone.now(), error=str(error))
        raise
    row.update(tried_at=timezone.now(), error="")
