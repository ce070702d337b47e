import hashlib
import socket

import pytest

from cluster.resources import PODS
from jobs.kinds.tensorboard import PORT
from tests.node.gate import HOLD, release
from tests.support.tensorboard import (
    ARENAS_POD,
    WRITE_A_CURVE,
    Visit,
    made_by_arena,
    shows_the_curve,
)
from tests.support.waiting import eventually

pytestmark = pytest.mark.tier("node")


def test_it_opens_from_the_job_page_and_not_from_the_pod_network(team, kube, browse):
    job = team.submit(useTensorboard=True, command=f'python -c "{WRITE_A_CURVE}"; sleep 600')

    shows_the_curve(browse(team.viewer, f"/jobs/{job['id']}/"))

    [pod] = kube.json("GET", PODS.path(team.namespace))["items"]
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((pod["status"]["podIP"], PORT))


def test_one_that_arena_made_says_when_it_is_starting_and_sends_large_replies_whole(team, kube):
    script = f"cd /tmp; seq 3000000 > large; {HOLD}; exec python -m http.server {PORT}"
    visit = Visit(team.viewer, made_by_arena(team, kube, ["sh", "-c", script]))
    visit.enter()
    eventually(lambda: "still starting" in visit.ask("/").text)

    release(kube, team.namespace, ARENAS_POD)

    eventually(lambda: visit.ask("/").is_success)
    expected = b"".join(b"%d\n" % number for number in range(1, 3_000_001))
    assert hashlib.sha256(visit.ask("/large").content).digest() == hashlib.sha256(expected).digest()
