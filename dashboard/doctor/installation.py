"""Checks of GPUDeck's own parts."""

import uuid
from collections.abc import Iterator
from urllib.parse import urlsplit

import requests
from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection

from core import pulse
from dashboard.doctor.findings import Finding, Grade
from dashboard.monitoring.health import is_migrated
from dashboard.monitoring.metrics import ROLES
from teams.models import User

SHORTEST_KEY = 32


def database() -> Iterator[Finding]:
    connection.settings_dict["OPTIONS"].pop("pool", None)  # a pool says only that it timed out
    if is_migrated():
        version = ".".join(map(str, connection.get_database_version()))
        yield Finding(Grade.OK, f"{connection.display_name} {version}, migrated.")
    else:
        yield Finding(Grade.FAIL, "It lacks this version's tables.", "Run `gpudeck migrate`.")


def redis() -> Iterator[Finding]:
    with pulse.connect() as store:
        store.ping()
    address = urlsplit(settings.REDIS_URL)
    if address.password or address.scheme == "unix" or "ssl_certfile=" in address.query:
        yield Finding(Grade.OK, "It answers.")
    else:
        text = "It has no password, so any pod that reaches it can run code as GPUDeck."
        yield Finding(Grade.FAIL, text, "Set requirepass, and put the password in REDIS_URL.")


def processes() -> Iterator[Finding]:
    pulses = pulse.of_all()
    for role in ROLES:
        states = [each.is_active for each in pulses if each.role == role]
        if any(states):
            yield Finding(Grade.OK, f"{role}: {sum(states)} active of {len(states)}.")
        else:
            yield Finding(Grade.FAIL, f"No {role} is active.", "Start one, or read its log.")


def storage() -> Iterator[Finding]:
    name = default_storage.save(f"doctor-{uuid.uuid4()}", ContentFile(b"test"))
    with default_storage.open(name) as file:
        file.read()
    default_storage.delete(name)
    yield Finding(Grade.OK, "The storage can be written and read.")


def sign_in() -> Iterator[Finding]:
    if len(settings.SECRET_KEY) < SHORTEST_KEY:
        fix = "Set GPUDECK_SECRET_KEY to what `openssl rand -hex 32` prints."
        yield Finding(Grade.FAIL, f"The secret key has under {SHORTEST_KEY} characters.", fix)
    if not User.objects.filter(is_superuser=True, is_active=True).exists():
        yield Finding(Grade.NOTE, "There is no site admin yet.", "Run `gpudeck admin_link`.")
    if settings.PUBLIC_URL.startswith("http://"):
        fix = "Serve HTTPS, and say so in GPUDECK_PUBLIC_URL."
        yield Finding(Grade.NOTE, "Passwords and tokens travel unencrypted.", fix)
    if settings.SSO_ISSUER:
        address = f"{settings.SSO_ISSUER}/.well-known/openid-configuration"
        reply = requests.get(address, timeout=10)  # with the library that signing on uses
        reply.raise_for_status()
        yield Finding(Grade.OK, f"Single sign-on through {reply.json()['issuer']}.")
    else:
        yield Finding(Grade.OK, "By password.")
