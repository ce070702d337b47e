"""The way into a job's own host name: a ticket in the address, exchanged there for a cookie.

Both stand for the viewer's session, which is looked up again for each request.
"""

import re
import secrets
from urllib.parse import urlsplit
from uuid import UUID

from django.conf import settings
from django.core import signing
from django.core.cache import cache
from django.http import HttpRequest

from core.errors import Clash

ENTRANCE = "/.gpudeck/enter"
TICKET_SECONDS = 30
PASS_SECONDS = 12 * 60 * 60
LOCAL = "localhost"
OFF = "A site admin has to give TensorBoard a domain first, in GPUDECK_TENSORBOARD_DOMAIN."


def job_at(host: str) -> UUID | None:
    domain = re.escape(settings.TENSORBOARD_DOMAIN or LOCAL)
    found = re.fullmatch(rf"tb-([0-9a-f]{{32}})\.{domain}\.?(:\d+)?", host.lower())
    return UUID(found[1]) if found else None


def ticket_url(request: HttpRequest, job_id: UUID) -> str:
    name, origin = secrets.token_urlsafe(), _origin(request, job_id)
    cache.set(_key("ticket", job_id, name), request.session.session_key, TICKET_SECONDS)
    return f"{origin}{ENTRANCE}?ticket={_signer(job_id).sign(name)}"


def exchange(job_id: UUID, ticket: str) -> str | None:
    """The pass for a ticket, the first time only."""
    try:
        key = _key("ticket", job_id, _signer(job_id).unsign(ticket, TICKET_SECONDS))
    except signing.BadSignature:
        return None
    session_key = cache.get(key)
    if not (session_key and cache.delete(key)):
        return None
    name = secrets.token_urlsafe()
    cache.set(_key("pass", job_id, name), session_key, PASS_SECONDS)
    return name


def session_of(job_id: UUID, name: str) -> str | None:
    return cache.get(_key("pass", job_id, name)) if re.fullmatch(r"[-\w]{43}", name) else None


def _origin(request: HttpRequest, job_id: UUID) -> str:
    if settings.TENSORBOARD_DOMAIN:
        home, domain = urlsplit(settings.PUBLIC_URL), settings.TENSORBOARD_DOMAIN
    else:
        home, domain = urlsplit(request.build_absolute_uri()), LOCAL
        if home.hostname not in (LOCAL, "127.0.0.1"):
            raise Clash(OFF)
    return f"{home.scheme}://tb-{job_id.hex}.{domain}{f':{home.port}' if home.port else ''}"


def _signer(job_id: UUID) -> signing.TimestampSigner:
    return signing.TimestampSigner(salt=f"tensorboard/{job_id}")


def _key(kind: str, job_id: UUID, name: str) -> str:
    return f"tensorboard/{kind}/{job_id}/{name}"
