"""What a row of the speed table measures with."""

import random
import subprocess
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from statistics import median, quantiles
from typing import NamedTuple

import psutil
import urllib3
from django.conf import settings
from django.test import Client

from benchmarks.fleet import NAMESPACES, Fleet
from cluster.gateway import Kubernetes
from launcher import programs
from teams import tokens
from teams.access import Role
from teams.models import Team, User
from tests.support.stack import Stack


class Row(NamedTuple):
    work: str
    ours: str
    peer: str
    result: str
    target: str
    met: bool

    @classmethod
    def faster(cls, work: str, ours: list[float], name: str, peer: float, times: float) -> "Row":
        ratio = peer / median(ours)
        goal = f"{times:g}x faster"
        return cls(
            work, spread(ours), f"{name}, {ms(peer)}", f"{ratio:.1f}x faster", goal, ratio >= times
        )

    @classmethod
    def within(cls, work: str, ours: list[float], name: str, peer: float, times: float) -> "Row":
        ratio = median(ours) / peer
        goal = f"at most {times:g}x"
        return cls(
            work,
            spread(ours),
            f"{name}, {ms(peer)}",
            f"{ratio:.1f}x its time",
            goal,
            ratio <= times,
        )


def ms(seconds: float) -> str:
    return f"{seconds * 1000:,.{1 if seconds < 0.1 else 0}f} ms"


def p95(samples: list[float]) -> float:
    return quantiles(samples, n=20, method="inclusive")[-1]


def spread(samples: list[float]) -> str:
    return ms(median(samples)) + (f" (p95 {ms(p95(samples))})" if len(samples) >= 20 else "")


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


class Visitor:
    """A signed-in user on one kept-alive connection. API paths use a token, as programs do."""

    def __init__(self, user: User, url: str) -> None:
        client = Client()
        client.force_login(user)
        self.cookie = {"Cookie": f"{settings.SESSION_COOKIE_NAME}={client.session.session_key}"}
        self._token = {"Authorization": f"Bearer {tokens.issue(user, 'Benchmarks')}"}
        self._pool = urllib3.connection_from_url(url)

    def get(self, path: str) -> urllib3.BaseHTTPResponse:
        headers = self._token if path.startswith("/api/v1/") else self.cookie
        response = self._pool.request("GET", path, headers=headers, redirect=False)
        if response.status != 200:
            raise RuntimeError(f"{path} answered {response.status}")
        return response

    def post(self, path: str, body: str) -> urllib3.BaseHTTPResponse:
        headers = {**self._token, "Content-Type": "application/json"}
        response = self._pool.request("POST", path, body=body, headers=headers)
        if response.status != 200:
            raise RuntimeError(f"{path} answered {response.status}")
        return response

    def time(self, paths: Iterable[str]) -> list[float]:
        """The first path only warms up."""
        return [timed(partial(self.get, path)) for path in paths][1:]


@dataclass
class Bench:
    fleet: Fleet
    kube: Kubernetes
    stack: Stack
    ready_at: float

    @cached_property
    def chance(self) -> random.Random:
        return random.Random(self.fleet.seed)

    @cached_property
    def admin(self) -> Visitor:
        return Visitor(User.objects.create_superuser("example-admin"), self.stack.url)

    @cached_property
    def member(self) -> Visitor:
        """In the first of the fleet's teams."""
        user = User.objects.create_user("example-member")
        teams = [Team.objects.get_or_create(name=name, namespace=name)[0] for name in NAMESPACES]
        teams[0].memberships.create(user=user, role=Role.MEMBER)
        return Visitor(user, self.stack.url)

    def kubectl_command(self, *arguments: str) -> list[str]:
        cache = f"--cache-dir={self.stack.data_dir / 'kubectl'}"
        return [
            str(programs.find("kubectl")),
            f"--kubeconfig={self.stack.kubeconfig}",
            cache,
            *arguments,
        ]

    def kubectl(self, *arguments: str, runs: int = 9) -> float:
        """The median time, after one run that warms its discovery cache."""
        command = self.kubectl_command(*arguments)
        times = [timed(lambda: subprocess.check_output(command)) for _ in range(runs + 1)]
        return median(times[1:])

    @cached_property
    def kubectl_all_jobs(self) -> float:
        return self.kubectl("get", "pytorchjobs", "-A", runs=3)

    @cached_property
    def kubectl_one_job(self) -> float:
        job = self.fleet.jobs[0]
        return self.kubectl("get", "pytorchjob", job.name, "-n", job.namespace, runs=21)

    @cached_property
    def job_list_page(self) -> float:
        """What every other page is compared with."""
        return median(self.admin.time(["/jobs/"] * 50))

    def process(self, word: str) -> psutil.Process:
        children = psutil.Process(self.stack.process.pid).children()
        return next(child for child in children if word in child.cmdline())
