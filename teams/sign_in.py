"""Getting in: there is no open sign-up and no default password."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from django.contrib.auth.tokens import default_token_generator
from django.http import HttpRequest
from django.urls import reverse

from core import live
from teams.models import User
from teams.requests import PageRequest

FIRST_ADMIN = "admin"


class AccountAdapter(DefaultAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def logout(self, request: PageRequest) -> None:
        topic = request.user.topic
        super().logout(request)
        live.publish([topic])  # only now will its sockets find the session gone

    def add_message(self, *args: Any, **kwargs: Any) -> None:
        """Signing in and out is evident without a message."""


def first_admin() -> User:
    admin = User.objects.filter(username=FIRST_ADMIN).first()
    return admin or User.objects.create_superuser(FIRST_ADMIN)


def start_path() -> str:
    """Where `gpudeck up` points: until the first admin has a password, a link that signs in."""
    admin = first_admin()
    return "/" if admin.has_usable_password() else one_time_path(admin)


def one_time_path(user: User) -> str:
    """A link that signs in a user who has no password. It ends the user's earlier links."""
    _renew_secret(user)
    return reverse("teams:welcome", args=[user.pk, default_token_generator.make_token(user)])


def redeem(user_id: int, token: str) -> User | None:
    user = User.objects.filter(pk=user_id, is_active=True).first()
    if user and default_token_generator.check_token(user, token) and _renew_secret(user):
        return user
    return None


def _renew_secret(user: User) -> bool:
    # An unusable password is random, and links are derived from it. Of two who race, one wins.
    before = user.password
    user.set_unusable_password()
    return bool(User.objects.filter(pk=user.pk, password=before).update(password=user.password))
