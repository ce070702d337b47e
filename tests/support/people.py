import json
from contextlib import ExitStack
from functools import cached_property

import httpx
import pytest
from django.conf import settings
from django.test import Client
from django.utils.crypto import get_random_string
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from teams import tokens
from tests.support.waiting import eventually


class Person:
    """A user, with each of the ways in which they reach the running product."""

    def __init__(self, user, url, cleanup: ExitStack):
        self.user = user
        self.name = user.username
        self.url = url
        self._cleanup = cleanup

    @cached_property
    def session_key(self):
        client = Client()
        client.force_login(self.user)
        return client.session.session_key

    @cached_property
    def api(self):
        """Paths are relative to /api/v1/."""
        headers = {"Authorization": f"Bearer {tokens.issue(self.user, 'test')}"}
        return self._client(f"{self.url}/api/v1/", headers=headers)

    @cached_property
    def web(self):
        """Signed in, and passing the CSRF check."""
        csrf = get_random_string(32)
        cookies = {settings.SESSION_COOKIE_NAME: self.session_key, settings.CSRF_COOKIE_NAME: csrf}
        return self._client(self.url, cookies=cookies, headers={"X-CSRFToken": csrf})

    def socket(self, path, origin=None):
        cookie = {"Cookie": f"{settings.SESSION_COOKIE_NAME}={self.session_key}"}
        address = self.url.replace("http", "ws") + path
        opening = connect(
            address, origin=origin or self.url, additional_headers=cookie, max_size=None
        )
        return self._cleanup.enter_context(opening)

    def submit(self, namespace, **spec):
        """Submits through the API and returns the job's JSON."""
        defaults = {
            "type": "job",
            "name": "job-" + unique(),
            "image": "python:3",
            "command": "true",
        }
        response = self.api.post("jobs/", json={**defaults, "namespace": namespace, **spec})
        assert response.status_code == 201, response.text
        return response.json()

    def job(self, job):
        return self.api.get(f"jobs/{job['id']}/").raise_for_status().json()

    def jobs(self, **filters):
        return self.api.get("jobs/", params=filters).raise_for_status().json()["results"]

    def find(self, namespace, name):
        """Waits for a job that was made elsewhere."""
        return eventually(lambda: self.jobs(namespace=namespace, name=name))[0]

    def wait_for(self, job, **expected):
        """Returns the job's JSON once it has these values."""

        def matching():
            current = self.job(job)
            found = {name: current[name] for name in expected}
            assert found == expected, json.dumps({**current, "manifests": None}, indent=1)
            return current

        return eventually(matching)

    def _client(self, url, **options):
        # Plain HTTP on loopback: `verify=False` only spares loading the CA bundle each time.
        client = httpx.Client(base_url=url, timeout=60, verify=False, **options)
        return self._cleanup.enter_context(client)


def unique():
    """With no vowels, so that it never spells a word that a test looks for."""
    return get_random_string(8, "bcdfghjklmnpqrstvwxz")


def receive_until(socket, text, timeout=30):
    """Returns the first message that holds `text`."""
    while text not in (message := socket.recv(timeout)):
        pass
    return message


def assert_closes(socket, code):
    """Well before the check that sockets make every minute anyway."""
    with pytest.raises(ConnectionClosed, match=str(code)):
        receive_until(socket, "never sent", timeout=10)
