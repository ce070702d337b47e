"""API tokens: shown once, stored as a digest."""

import hashlib
import secrets
from datetime import timedelta
from typing import Any

from django.utils import timezone
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed

from teams.models import Token, User

DEFAULT_DAYS = 90


def issue(user: User, name: str, days: int = DEFAULT_DAYS) -> str:
    secret = f"gpudeck_{secrets.token_urlsafe(32)}"
    expires_at = timezone.now() + timedelta(days=days)
    Token.objects.create(user=user, name=name, digest=_digest(secret), expires_at=expires_at)
    return secret


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


class BearerAuthentication(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, Token]:
        try:
            token = Token.objects.select_related("user").get(digest=_digest(key))
        except Token.DoesNotExist:
            raise AuthenticationFailed("This token is unknown or was revoked.") from None
        if token.expires_at <= timezone.now():
            raise AuthenticationFailed(f"This token expired on {token.expires_at:%Y-%m-%d}.")
        if not token.user.is_active:
            raise AuthenticationFailed("This token's user is deactivated.")
        return token.user, token


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = BearerAuthentication
    name = "token"
    priority = 1

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
