"""What a row of the speed table measures with."""

import time
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from random import Random

import psutil

from benchmarks.cluster import Cluster
from benchmarks.fleet import Fleet
from benchmarks.peers import Peers
from benchmarks.processes import Meter, cpu_clock, processes_of
from benchmarks.report import Row
from benchmarks.timing import Peer, in_turns
from benchmarks.turnover import Turnover
from benchmarks.visitors import Visitor
from teams.models import User
from tests.support.postgres import Postgres
from tests.support.stack import Stack

ADMIN, MEMBER = "example-admin", "example-0"
MOST_TIMES_THE_LIST = 3


@dataclass
class Bench:
    options: Namespace
    fleet: Fleet
    cluster: Cluster
    stack: Stack
    postgres: Postgres | None
    ready_at: float
    meanwhile: Callable[[], None]  # runs the groups that go beside the browser
    medians: dict[str, float] = field(default_factory=dict)  # of the routes, by row

    def chance(self, purpose: str) -> Random:
        """The same choices whichever groups have run before."""
        return Random(f"{self.fleet.seed} {purpose}")

    def visitor(self, username: str) -> Visitor:
        clock = cpu_clock(self.processes["web"]) if self.options.cpu else time.perf_counter
        return Visitor(User.objects.get(username=username), self.stack.url, clock)

    admin = cached_property(lambda self: self.visitor(ADMIN))
    member = cached_property(lambda self: self.visitor(MEMBER))  # in the first of the teams
    peers = cached_property(lambda self: Peers(self.cluster.kubeconfig))
    turnover = cached_property(lambda self: Turnover(self.fleet, self.cluster.kube))

    @property
    def people(self) -> dict[str, Visitor]:
        return {"admin": self.admin, "member": self.member}

    @property
    def processes(self) -> dict[str, psutil.Process]:
        return processes_of(self.stack.process.pid)

    def meter(self) -> Meter:
        return Meter(self.processes, self.postgres)

    def faster(
        self, work: str, visitor: Visitor, paths: Sequence[str], targets: dict[Peer | None, float]
    ) -> Iterator[Row]:
        """A row for each of the peers that is installed."""
        peers = [peer for peer in targets if peer]
        ours, theirs = in_turns(visitor.time, paths, *peers)
        for peer, seconds in zip(peers, theirs, strict=True):
            yield Row.faster(work, ours, peer.name, seconds, targets[peer])

    def job_list(self, visitor: Visitor) -> Peer:
        """What every other page is compared with."""
        return Peer("the job list page", partial(visitor.time, "/jobs/"), runs=7)

    def like_the_list(self, work: str, visitor: Visitor, paths: Sequence[str]) -> Row:
        ours, [theirs] = in_turns(visitor.time, paths, peer := self.job_list(visitor))
        return Row.within(work, ours, peer.name, theirs, MOST_TIMES_THE_LIST)
