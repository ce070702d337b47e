"""API tokens: shown once, stored as a digest."""

import hashlib
import secrets
from datetime import timedelta
from typing import Any, NamedTuple

from django.conf import settings
from django.shortcuts import get_object_or_404
from django.utils import timezone
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed

from core import live
from core.limits import request_rate
from core.prepared import Prepared
from teams import audit
from teams.inputs import DEFAULT_DAYS, TokenInput
from teams.models import Token, User
from teams.sessions import users_with_id

_tokens_with_digest = Prepared(lambda digest: Token.objects.filter(digest=digest))


class Issued(NamedTuple):
    token: Token
    secret: str


def issue(user: User, name: str, days: int = DEFAULT_DAYS) -> str:
    return create(user, TokenInput(name=name, days=days)).secret


def create(user: User, given: TokenInput, parent: Token | None = None) -> Issued:
    """A token made with another, its `parent`, expires no later: a stolen one cannot live on."""
    secret = f"gpudeck_{secrets.token_urlsafe(32)}"
    expires_at = timezone.now() + timedelta(days=given.days)
    expires_at = min(expires_at, parent.expires_at) if parent else expires_at
    detail = f"{given.name}, until {expires_at:%Y-%m-%d}"
    with audit.recording(user, "token.create", user.username, detail=detail):
        token = user.tokens.create(name=given.name, digest=_digest(secret), expires_at=expires_at)
    return Issued(token, secret)


def revoke(actor: User, token_id: int) -> Token:
    """Site admins may revoke anyone's."""
    within_reach = Token.objects if actor.is_superuser else actor.tokens
    token = get_object_or_404(within_reach.select_related("user"), pk=token_id)
    with audit.recording(actor, "token.revoke", token.user.username, detail=token.name):
        token.delete()
    live.publish([token.user.topic])
    return token


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def _is_unconfirmed(user: User) -> bool:
    """Only at sign-in does the identity provider say that someone is still there."""
    since = timezone.now() - timedelta(days=settings.SSO_TOKEN_DAYS)
    return bool(user.sso_identity) and not (user.last_login and user.last_login > since)


class BearerAuthentication(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, Token]:
        try:
            [token] = _tokens_with_digest(_digest(key))
            [token.user] = users_with_id(token.user_id)
        except ValueError:
            raise AuthenticationFailed("This token is unknown or was revoked.") from None
        if token.expires_at <= timezone.now():
            raise AuthenticationFailed(f"This token expired on {token.expires_at:%Y-%m-%d}.")
        if not token.user.is_active:
            raise AuthenticationFailed("This token's user is deactivated.")
        if _is_unconfirmed(token.user):
            raise AuthenticationFailed(
                f"This token is paused: {token.user.username} has not signed in for "
                f"{settings.SSO_TOKEN_DAYS} days. Sign in at {settings.SITE_URL} to resume it."
            )
        request_rate.spend(token.user_id)
        if token.last_used_on != (today := timezone.localdate()):
            Token.objects.filter(pk=token.pk).update(last_used_on=today)
        return token.user, token


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = BearerAuthentication
    name = "token"
    priority = 1

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
