"""Two watchers and two beats on one PostgreSQL."""

import os
import subprocess
from contextlib import ExitStack

import psutil
import psycopg
import pytest

from cluster.resources import NAMESPACES
from launcher.redis import start_redis
from launcher.supervisor import Supervisor
from tests.support.people import unique
from tests.support.postgres import postgres
from tests.support.stack import MANAGE
from tests.support.waiting import eventually

pytestmark = pytest.mark.tier("deployment")


class Candidate:
    def __init__(self, duty, variables, log, cleanup):
        self.log = log
        with log.open("w") as output:
            self.process = psutil.Popen([*MANAGE, duty], env=variables, stderr=output)
        cleanup.callback(self.process.wait)
        cleanup.callback(self.process.kill)

    def wait_to_say(self, words, times=1):
        eventually(lambda: self.log.read_text().count(words) == times, 90)


@pytest.fixture
def database():
    with postgres() as server:
        yield server


@pytest.fixture
def candidate(stack, database, tmp_path):
    with ExitStack() as cleanup:
        variables = os.environ | {
            "DATABASE_URL": database.url,
            "REDIS_URL": start_redis(cleanup.enter_context(Supervisor()), tmp_path / "redis"),
            "GPUDECK_DATA_DIR": str(tmp_path),
            "GPUDECK_KUBECONFIG": stack.kubeconfig,
            "GPUDECK_LOG_LEVEL": "INFO",
        }
        subprocess.run([*MANAGE, "migrate", "-v0", "--skip-checks"], env=variables, check=True)
        yield lambda duty: Candidate(duty, variables, tmp_path / unique(), cleanup)


def test_standbys_take_over_from_frozen_leaders_who_then_stand_by(candidate, database, kube):
    def is_mirrored(name):
        with psycopg.connect(database.url) as reader:
            query = "SELECT FROM cluster_storedobject WHERE name = %s"
            return reader.execute(query, [name]).rowcount

    leaders = [candidate("watch"), candidate("beat")]
    for leader in leaders:
        leader.wait_to_say("Leading")
    standbys = [candidate("watch"), candidate("beat")]
    for standby in standbys:
        standby.wait_to_say("Standing by")
    eventually(lambda: is_mirrored("default"), 90)
    assert not any("Leading" in standby.log.read_text() for standby in standbys)

    for leader in leaders:
        leader.process.suspend()
    name = kube.create(NAMESPACES, NAMESPACES.manifest({"name": unique()}))["metadata"]["name"]
    for standby in standbys:
        standby.wait_to_say("Leading")
    eventually(lambda: is_mirrored(name), 90)

    # The old watcher still has that namespace to write, and would put this row back.
    with psycopg.connect(database.url) as writer:
        writer.execute("DELETE FROM cluster_storedobject WHERE name = %s", [name])
    for leader in leaders:
        leader.process.resume()
    for leader in leaders:
        leader.wait_to_say("Standing by", times=2)
    assert not is_mirrored(name)

    for standby in standbys:
        standby.process.kill()
    for leader in leaders:
        leader.wait_to_say("Leading", times=2)
    eventually(lambda: is_mirrored(name), 90)
