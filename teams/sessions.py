"""Django's sessions and allauth's users, with the two lookups that begin every page prepared."""

from typing import Any

from allauth.account import auth_backends
from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session
from django.utils import timezone

from core.prepared import Prepared
from teams.models import User

users_with_id = Prepared(lambda pk: User.objects.filter(pk=pk))
_sessions_with_key = Prepared(lambda key: Session.objects.filter(session_key=key))


class SessionStore(db.SessionStore):
    def load(self) -> dict[str, Any]:
        for session in _sessions_with_key(self.session_key or ""):
            if session.expire_date > timezone.now():
                return self.decode(session.session_data)
        return super().load()  # which also forgets the key


class AuthenticationBackend(auth_backends.AuthenticationBackend):
    def get_user(self, user_id: int) -> User | None:
        return next(filter(self.user_can_authenticate, users_with_id(user_id)), None)
