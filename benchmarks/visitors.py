from collections.abc import Callable, Iterable
from typing import Any, NamedTuple
from urllib.parse import urlencode

import msgspec
import urllib3
from django.conf import settings
from django.test import Client
from django.utils.crypto import get_random_string

from teams import tokens
from teams.models import User

FOR_PROGRAMS = ("/api/v1/", "/api/2.0/")


class Request(NamedTuple):
    path: str
    method: str = "GET"
    body: dict[str, Any] | None = None


class Refused(Exception):
    def __init__(self, request: Request, response: urllib3.BaseHTTPResponse) -> None:
        said = "" if response.data.lstrip().startswith(b"<") else response.data[:300].decode()
        super().__init__(f"{request.method} {request.path} answered {response.status} {said}")
        self.status = response.status


class Visitor:
    """A signed-in user on one kept-alive connection. API paths use a token, as programs do."""

    def __init__(self, user: User, url: str, clock: Callable[[], float]) -> None:
        client, csrf = Client(), get_random_string(32)
        client.force_login(user)
        self.user = user
        self.session_key = client.session.session_key
        self.cookie = {
            "Cookie": f"{settings.SESSION_COOKIE_NAME}={self.session_key};"
            f" {settings.CSRF_COOKIE_NAME}={csrf}"
        }
        self._as_browser = {
            **self.cookie,
            "Content-Type": "application/x-www-form-urlencoded",
            "X-CSRFToken": csrf,
        }
        self._as_program = {
            "Authorization": f"Bearer {tokens.issue(user, 'Benchmarks')}",
            "Content-Type": "application/json",
        }
        self._pool = urllib3.connection_from_url(url, timeout=120)
        self._clock = clock

    def ask(self, request: Request) -> tuple[float, urllib3.BaseHTTPResponse]:
        """Returns the time until the last byte, too."""
        if request.path.startswith(FOR_PROGRAMS):
            headers, body = self._as_program, request.body and msgspec.json.encode(request.body)
        else:
            headers, body = self._as_browser, request.body and urlencode(request.body)
        started = self._clock()
        response = self._pool.urlopen(request.method, request.path, body, headers, redirect=False)
        seconds = self._clock() - started
        if response.status >= 400 or "/sign-in/?next=" in response.headers.get("Location", ""):
            raise Refused(request, response)
        return seconds, response

    def json(self, path: str, method: str = "GET", body: dict[str, Any] | None = None) -> Any:
        return self.ask(Request(path, method, body))[1].json()

    def time(self, path: str) -> float:
        return self.ask(Request(path))[0]

    def times(self, paths: Iterable[str]) -> list[float]:
        """The first path only warms up."""
        return [self.time(path) for path in paths][1:]
