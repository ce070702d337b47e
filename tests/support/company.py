"""Clients of a GPUDeck that is behind HTTPS, and its identity provider."""

import subprocess
import sys
from contextlib import contextmanager

import httpx

from cluster.resources import NAMESPACES
from launcher import loopback
from tests.support.html import text_of
from tests.support.people import unique
from tests.support.waiting import eventually

PUBLIC_URL = "https://gpus.example.test"
CLIENT_ADDRESS = "198.51.100.7"


class Proxy(httpx.HTTPTransport):
    """Does what an ingress does with a request for the public URL."""

    def __init__(self, port):
        super().__init__(verify=False)
        self.port = port

    def handle_request(self, request):
        headers = request.headers.copy()
        headers["X-Forwarded-For"] = f"{headers.get('X-Forwarded-For', '')}, {CLIENT_ADDRESS}"
        headers["X-Forwarded-Proto"] = "https"
        inside = request.url.copy_with(scheme="http", host=loopback.HOST, port=self.port)
        relayed = httpx.Request(request.method, inside, headers=headers, stream=request.stream)
        return super().handle_request(relayed)


class Company:
    def __init__(self, port, provider, kube, cleanup):
        self.port, self.provider, self.kube, self.cleanup = port, provider, kube, cleanup

    def client(self, **headers):
        client = httpx.Client(
            base_url=PUBLIC_URL,
            transport=Proxy(self.port),
            headers={"Origin": PUBLIC_URL, **headers},
            timeout=60,
        )
        return self.cleanup.enter_context(client)

    def enter_as_admin(self, link):
        self.admin = self.client()
        self.admin.get(link, follow_redirects=True).raise_for_status()
        self.admin.headers["X-CSRFToken"] = self.admin.cookies["gpudeck_csrf"]

    def team(self, **groups):
        name = f"team-{unique()}"
        self.kube.create(NAMESPACES, NAMESPACES.manifest({"name": name}))
        self.admin.post("/api/v1/teams/", json={"name": name}).raise_for_status()
        self.admin.patch(f"/api/v1/teams/{name}/", json={"ssoGroups": groups}).raise_for_status()
        return name

    def invite(self, **fields):
        body = {"username": unique(), **fields}
        return self.admin.post("/api/v1/users/", json=body).raise_for_status().json()

    def roles(self, username):
        teams = self.admin.get(f"/api/v1/users/{username}/").json()["teams"]
        return {team["namespace"]: team["role"] for team in teams}

    def to_provider(self, browser, link=None, page="/jobs/"):
        browser.get("/sign-in/")
        form = {"csrfmiddlewaretoken": browser.cookies["gpudeck_csrf"], "sso": "", "next": page}
        return browser.post(link or "/sign-in/sso/", data=form).headers["Location"]

    def sign_in(self, subject, link=None, page="/jobs/", **claims):
        """Returns the browser, and GPUDeck's answer when it comes back from the provider."""
        self.provider.put(f"/users/{subject}", json={"preferred_username": subject, **claims})
        browser = self.client()
        consent = self.provider.post(self.to_provider(browser, link, page), data={"sub": subject})
        return browser, browser.get(consent.headers["Location"])


@contextmanager
def identity_provider():
    """Yields its issuer, and a client for it."""
    port = loopback.free_port()
    issuer = f"http://{loopback.HOST}:{port}"
    command = [sys.executable, "-m", "oidc_provider_mock", "--port", str(port)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: loopback.answers(f"{issuer}/jwks"), 120)
            with httpx.Client(base_url=issuer, timeout=60) as client:
                yield issuer, client
        finally:
            process.terminate()


def name_of(browser):
    return text_of(browser.get("/account/tokens/"), "[popovertarget=account-menu]").strip()
