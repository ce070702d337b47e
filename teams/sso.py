"""Single sign-on. allauth speaks OpenID Connect; who gets in, and as whom, is decided here."""

import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Any, NamedTuple, Self

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.conf import settings
from django.contrib import auth
from django.db import transaction
from django.http import HttpRequest
from django.shortcuts import redirect
from django.utils.text import slugify

from core.errors import NotAllowed, Refusal
from teams import audit, members, sign_in
from teams.models import Team, User

PROVIDER_ID = "sso"
SESSION_LIFE = timedelta(hours=12)  # only at sign-in does the provider say who has left


class Visitor(NamedTuple):
    """What the provider vouches for."""

    identity: str
    name: str
    email: str  # empty unless it is verified
    groups: list[str]

    @classmethod
    def from_claims(cls, claims: Mapping[str, Any]) -> Self:
        email = str(claims.get("email") or "").lower()
        groups = claims.get(settings.SSO_GROUPS_CLAIM) or []
        return cls(
            identity=f"{settings.SSO_ISSUER} {claims['sub']}",
            name=_as_username(str(claims.get("preferred_username") or email or claims["sub"])),
            email=email if claims.get("email_verified") in (True, "true") else "",
            groups=[str(group) for group in (groups if isinstance(groups, list) else [groups])],
        )


class SsoAdapter(DefaultSocialAccountAdapter):
    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        """Ends allauth's part, so none of its ways to sign up or to link accounts is reached."""
        data = sociallogin.account.extra_data
        visitor = Visitor.from_claims(data.get("id_token", {}) | data.get("userinfo", {}))
        try:
            user = admit(visitor, invitation=sociallogin.state.get("data"))
        except Refusal as refusal:
            audit.record(None, "user.sign-in", visitor.name, detail=str(refusal), is_refused=True)
            raise
        auth.login(request, user)
        request.session.set_expiry(SESSION_LIFE)
        raise ImmediateHttpResponse(redirect(sociallogin.get_redirect_url(request) or "overview"))

    def on_authentication_error(self, request: HttpRequest, *_: Any, **details: Any) -> None:
        cause = details["exception"] or request.GET.get("error", "")[:40] or "it took too long"
        raise Refusal(f"Single sign-on did not complete ({cause}). Try again.")


def admit(visitor: Visitor, invitation: tuple[int, str] | None) -> User:
    teams = list(Team.objects.exclude(sso_groups={}))
    with transaction.atomic():
        user = User.objects.filter(sso_identity=visitor.identity).first()
        if invitation:
            user = _accept(invitation, already=user)
        user = user or _expected(visitor) or _newcomer(visitor, teams)
        if user.sso_identity != visitor.identity:
            audit.record(user, "user.link", user.username, detail=visitor.identity)
        user.sso_identity, user.sso_groups = visitor.identity, visitor.groups
        user.save(update_fields=["sso_identity", "sso_groups"])
        members.follow_groups(teams, [user])
    if not user.is_active:
        raise NotAllowed("Your account is deactivated. Ask a GPUDeck admin to activate it again.")
    if user.is_from_sso and not (user.is_superuser or user.memberships.exists()):
        raise _no_group(visitor)
    return user


def _accept(invitation: tuple[int, str], already: User | None) -> User:
    user = sign_in.holder_of(*invitation)
    if user and already and user != already:
        raise NotAllowed(f"You already sign in as {already}, and this link is for {user}.")
    if not (user and sign_in.use_link(user)):
        raise NotAllowed("This link has been used or has expired. Ask an admin for a new one.")
    return user


def _expected(visitor: Visitor) -> User | None:
    """The user to whom an admin gave this verified address."""
    unlinked = User.objects.filter(sso_identity="", is_from_sso=False).exclude(email="")
    return unlinked.filter(email=visitor.email).first()


def _newcomer(visitor: Visitor, teams: list[Team]) -> User:
    if not any(team.role_for(visitor.groups) for team in teams):
        raise _no_group(visitor)
    if User.objects.filter(username__iexact=visitor.name).exists():
        raise NotAllowed(
            f"GPUDeck has a user named {visitor.name}, and cannot tell that it is you. "
            "Ask a GPUDeck admin for a sign-in link."
        )
    email = "" if User.objects.filter(email=visitor.email).exists() else visitor.email
    user = User.objects.create_user(visitor.name, email, is_from_sso=True)
    audit.record(None, "user.create", user.username, detail="by single sign-on")
    return user


def _no_group(visitor: Visitor) -> NotAllowed:
    said = "none of your groups belongs to a team" if visitor.groups else "it named no groups"
    return NotAllowed(
        f"Your identity provider knows you as {visitor.name}, but {said}. "
        "Ask a GPUDeck admin to invite you, or to give your group a team."
    )


def _as_username(name: str) -> str:
    parts = re.split(r"([.@+])", name)
    plain = "".join(part if part in ".@+" else slugify(part) for part in parts)
    return plain[:150].strip("._@+-") or "user"
