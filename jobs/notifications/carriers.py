"""Hands one message to a mail server or a chat service."""

import re
import smtplib
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple, Self

from django.conf import settings
from django.core import mail
from django.utils.encoding import force_str

from core.errors import Refusal
from jobs.notifications.models import News
from jobs.policy.masking import MASK

if TYPE_CHECKING:
    import apprise

MOST_LISTED = 10
CHAT_SECONDS = 20
LONGEST_ERROR = 300
# What would begin a mention, a link with a label, or a code span
CHAT_MARKUP = re.compile(r"[@<`]|\](?=[(\[])")
ZERO_WIDTH_SPACE = "\u200b"


class Undelivered(Exception):
    def __init__(self, cause: str, *, may_have_arrived: bool = False) -> None:
        super().__init__(" ".join(cause.replace("\0", "").split())[:LONGEST_ERROR])
        self.may_have_arrived = may_have_arrived


class Message(NamedTuple):
    title: str
    body: str

    @classmethod
    def of(cls, news: Sequence[News]) -> Self:
        if len(news) == 1:
            return cls(f"{news[0].job.namespace}/{news[0].headline}", _told(news[0]))
        counts = Counter(each.event for each in news)
        tally = ", ".join(f"{count:,} {event}" for event, count in counts.most_common())
        worst_first = sorted(
            news, key=lambda each: (each.event != "warned", each.event != "failed")
        )
        # No warning is left out, since a job is stopped on the strength of it.
        listed = worst_first[: max(MOST_LISTED, counts["warned"])]
        entries = [f"{each.job.namespace}/{each.headline}. {_told(each)}" for each in listed]
        if rest := len(news) - len(listed):
            entries.append(f"And {rest:,} more: {settings.SITE_URL}/jobs/")
        return cls(f"News of jobs: {tally}", "\n\n".join(entries))


def _told(news: News) -> str:
    return f"{news.text}\n{settings.SITE_URL}{news.job.get_absolute_url()}".strip()


def send_mail(address: str, message: Message) -> None:
    footer = f"Choose what you get: {settings.SITE_URL}/notifications/"
    letter = mail.EmailMessage(
        " ".join(f"[GPUDeck] {message.title}".split()),
        f"{message.body}\n\n-- \n{footer}\n",
        to=[address],
        headers={"Auto-Submitted": "auto-generated"},
    )
    connection, is_open = mail.get_connection(), False
    try:
        connection.open()
        is_open = True
        connection.send_messages([letter])
    except (OSError, ValueError) as error:
        said_no = isinstance(error, smtplib.SMTPResponseException | smtplib.SMTPRecipientsRefused)
        reply = getattr(error, "smtp_error", b"")
        cause = f"The mail server did not take it: {force_str(reply or error, errors='replace')}"
        raise Undelivered(cause, may_have_arrived=is_open and not said_no) from error
    finally:
        with suppress(OSError):
            connection.close()


def chat_service(url: str) -> "apprise.NotifyBase":
    import apprise  # it loads some 200 plugins

    if not (service := apprise.Apprise.instantiate(url)):
        raise Refusal(
            "Apprise cannot use this URL. It should look like slack://…, discord://… or "
            "jsons://host/path, with all the parts that its service needs.",
            field="url",
        )
    return service


def send_chat(url: str, message: Message) -> None:
    import apprise

    if not url:
        raise Undelivered("GPUDeck's secret key has changed. Remove this and add it again.")
    title, body = (CHAT_MARKUP.sub(rf"\g<0>{ZERO_WIDTH_SPACE}", text) for text in message)
    try:
        service = chat_service(url)
    except Refusal as refusal:
        raise Undelivered(str(refusal)) from refusal
    began = time.monotonic()
    result = apprise.Apprise(service).notify(
        body, title, body_format=apprise.NotifyFormat.TEXT, timeout=CHAT_SECONDS
    )
    if not result:
        cause = " ".join(entry.message for entry in result.logs()) or "It did not answer."
        for part in sorted(re.findall(r"[^\s/:@?&=]{4,}", url.partition("://")[2]), key=len)[::-1]:
            cause = cause.replace(part, MASK)
        was_silent = time.monotonic() - began >= min(service.socket_read_timeout, CHAT_SECONDS)
        raise Undelivered(cause, may_have_arrived=was_silent)
