"""Getting in: there is no open sign-up and no default password."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.core.exceptions import ValidationError
from django.http import HttpRequest
from django.urls import reverse

from core import live
from teams import audit
from teams.models import User
from teams.requests import PageRequest, client_address

FIRST_ADMIN = "admin"


class LinkTokens(PasswordResetTokenGenerator):
    def _make_hash_value(self, user: Any, timestamp: int) -> str:
        """Without the email address: links are passed on by people, and outlast its correction."""
        return f"{user.pk}/{user.password}/{user.last_login}/{timestamp}"


class AccountAdapter(DefaultAccountAdapter):
    error_messages = DefaultAccountAdapter.error_messages | {
        "too_many_login_attempts": "Too many failed attempts. Try again in five minutes.",
        "username_password_mismatch": "The user name or the password is wrong.",
    }

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def get_client_ip(self, request: HttpRequest) -> str:
        return client_address(request)

    def pre_authenticate(self, request: HttpRequest, **credentials: Any) -> None:
        try:
            super().pre_authenticate(request, **credentials)
        except ValidationError:
            record_refusal(credentials["username"], "Too many failed attempts.")
            raise

    def authentication_failed(self, request: HttpRequest, **credentials: Any) -> None:
        record_refusal(credentials["username"], "Wrong user name or password.")

    def respond_user_inactive(self, request: HttpRequest, user: User) -> Any:
        record_refusal(user.username, "The account is deactivated.")
        return super().respond_user_inactive(request, user)

    def logout(self, request: PageRequest) -> None:
        user = request.user
        super().logout(request)
        audit.record(user, "user.sign-out", user.username)
        live.publish([user.topic])  # only now will its sockets find the session gone

    def add_message(self, *args: Any, **kwargs: Any) -> None:
        """Signing in and out is evident without a message."""


def record_sign_in(user: User, **_: Any) -> None:
    audit.record(user, "user.sign-in", user.username)


def record_refusal(typed_name: str, why: str) -> None:
    # What is no user's name may be a password, typed into the wrong field.
    user = User.objects.filter(username__iexact=typed_name).first()
    audit.record(None, "user.sign-in", user.username if user else "", detail=why, is_refused=True)


def first_admin() -> User:
    admin = User.objects.filter(username=FIRST_ADMIN).first()
    return admin or User.objects.create_superuser(FIRST_ADMIN)


def start_path() -> str:
    """Where `gpudeck up` points: until the first admin has a password, a link that signs in."""
    admin = first_admin()
    return one_time_path(admin) if admin.is_active and not admin.has_usable_password() else "/"


def one_time_path(user: User, page: str = "teams:welcome") -> str:
    """A link that lets a user in. It ends their password, their sessions and earlier links."""
    user.set_unusable_password()
    user.save(update_fields=["password"])
    live.publish([user.topic])
    return reverse(page, args=[user.pk, LinkTokens().make_token(user)])


def holder_of(user_id: int, token: str) -> User | None:
    """Whom a link would let in. Looking does not use it up."""
    user = User.objects.filter(pk=user_id, is_active=True).first()
    return user if LinkTokens().check_token(user, token) else None


def use_link(user: User, password: str | None = None) -> bool:
    """Uses up the link that `holder_of` accepted. Of two who race, one wins."""
    # Links are derived from the password's hash, which is random even where it is unusable.
    before = user.password
    user.set_password(password)
    return bool(User.objects.filter(pk=user.pk, password=before).update(password=user.password))
