"""Input past each limit of `docs/reference/limits.md`, to a web process whose memory is capped."""

import itertools
import re
import resource
import select
import socket
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.faults.deck import SPEC, attached
from tests.support.people import assert_closes, unique
from tests.support.processes import started_by
from tests.support.waiting import eventually

pytestmark = pytest.mark.tier("faults")

MEBIBYTE = 2**20
HEADROOM = 256 * MEBIBYTE
MOST_PROCESSOR_SECONDS = 2  # not the clock's, which depend on what else the machine is doing
REQUESTS, SOCKETS = 120, 5

LAUGHS = "a0: &a0 [ha, ha]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}, *a{n}]\n" for n in range(40)
)
WIDE_JOB = """
apiVersion: batch/v1
kind: Job
metadata: {name: wide}
spec:
  parallelism: 2000000000
  template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}
"""


@pytest.fixture(scope="module")
def deck(cluster, tmp_path_factory):
    limits = {
        "GPUDECK_REQUESTS_PER_MINUTE": str(REQUESTS),
        "GPUDECK_SOCKETS_PER_USER": str(SOCKETS),
    }
    with attached(cluster, tmp_path_factory.mktemp("deck"), pace={}, **limits) as deck:
        deck.client.post("/api/v1/jobs/?dryRun=true", json={**SPEC, "name": "warm"})
        yield deck


@pytest.fixture(scope="module")
def web(deck):
    [web] = started_by(deck.stack.process.pid, " web ")
    cap = web.memory_info().data + HEADROOM
    web.rlimit(resource.RLIMIT_DATA, (cap, cap))
    return web


@pytest.fixture(autouse=True)
def _costs_little(deck, web):
    def written():
        return int(re.search(r"wchar: (\d+)", Path(f"/proc/{web.pid}/io").read_text())[1])

    seconds, bytes_out = sum(web.cpu_times()[:2]), written()
    yield
    assert sum(web.cpu_times()[:2]) - seconds < MOST_PROCESSOR_SECONDS
    assert written() - bytes_out < 16 * MEBIBYTE
    assert httpx.get(f"{deck.stack.url}/health").status_code == 200


def send_for_ever(deck, head, piece):
    """Returns the reply, which has to come before twice the headroom has been sent."""
    address = httpx.URL(deck.stack.url)
    with socket.create_connection((address.host, address.port), timeout=60) as peer:
        peer.sendall(head)
        for _ in range(2 * HEADROOM // len(piece)):
            with suppress(ConnectionError):
                peer.sendall(piece)
            if select.select([peer], [], [], 0)[0]:
                return peer.recv(MEBIBYTE)
    raise AssertionError("All of it was taken.")


@pytest.mark.parametrize(
    ("head", "piece", "status"),
    [
        (b"Content-Length: 99999999999\r\n\r\n", b" " * 2**16, 413),
        (b"Transfer-Encoding: chunked\r\n\r\n", b"10000\r\n%b\r\n" % (b" " * 2**16), 413),
        (b"Cookie: ", b"a" * 2**16, 400),
        (b"", b"A: b\r\n" * 2**13, 400),
    ],
    ids=["body", "chunked body", "header", "headers"],
)
def test_a_strangers_endless_request(deck, head, piece, status):
    start = b"POST /api/v1/jobs/ HTTP/1.1\r\nHost: 127.0.0.1\r\n"

    assert send_for_ever(deck, start + head, piece).startswith(b"HTTP/1.1 %d" % status)


def test_an_endless_address(deck):
    assert send_for_ever(deck, b"GET /", b"a" * 2**16).startswith(b"HTTP/1.1 400")


def test_a_large_body_is_told_its_limit(deck):
    reply = deck.client.post("/api/v1/jobs/", json={"command": " " * 3_000_000})

    assert (reply.status_code, reply.json()["detail"]) == (
        413,
        "The body is larger than 2,621,440 bytes.",
    )


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (LAUGHS, "over 50,000 values"),
        ("[" + "1," * 400_000 + "1]", "over 50,000 values"),
        ("- " * 400_000, "deeper than 40 levels"),
        ("---\na: b\n" * 100_000, "over 100 documents"),
        ("a: " + "b" * 2_000_000, "1,000,000"),
        (WIDE_JOB, "2,048"),
        ("arena submit pytorch " + "a " * 90_000, "2,000"),
        ("arena submit pytorch " + "'" * 900_000, "200,000"),
    ],
    ids=["aliases", "values", "depth", "documents", "length", "pods", "words", "line"],
)
def test_an_import(deck, text, complaint):
    reply = deck.client.post("/api/v1/jobs/import/", json={"namespace": "default", "text": text})

    assert reply.status_code == 400
    assert complaint in reply.json()["detail"]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"workers": 10**9}, "2048"),
        ({"gpuCount": 10**9}, "128"),
        ({"command": "a" * 2_000_000}, "100,000 bytes"),
        ({"envs": {f"A{n}": "" for n in range(150_000)}}, "50,000 values"),
        ({"tolerations": [{}] * 600_000}, "50,000 values"),
        ({f"a{n}": 0 for n in range(200_000)}, "50,000 values"),
    ],
    ids=["workers", "gpus", "command", "variables", "list", "fields"],
)
def test_a_spec(deck, options, complaint):
    reply = deck.client.post("/api/v1/jobs/", json={**SPEC, "name": "large", **options})

    assert reply.status_code == 400
    assert len(reply.content) < MEBIBYTE
    assert complaint in reply.json()["detail"]


def test_requests_past_the_rate_wait_and_slow_nobody_else(deck):
    name = f"eager-{unique()}"
    deck.client.post("/api/v1/users/", json={"username": name}).raise_for_status()
    headers = {"Authorization": f"Bearer {deck.stack.run('token', name).stdout.strip()}"}

    with httpx.Client(base_url=deck.stack.url, headers=headers, timeout=60) as eager:
        replies = (eager.get("/api/v1/teams/") for _ in range(20 * REQUESTS))
        passed = sum(1 for _ in itertools.takewhile(lambda reply: reply.is_success, replies))
        refusal = eventually(lambda: (reply := eager.get("/api/v1/teams/")).is_error and reply)

        assert REQUESTS <= passed < 20 * REQUESTS
        assert (refusal.status_code, refusal.headers["Retry-After"]) == (429, "1")
        assert "over 120 requests in a minute" in refusal.json()["detail"]
        eventually(lambda: eager.get("/api/2.0/mlflow/registered-models/search").status_code == 429)
        assert deck.client.get("/jobs/").status_code == 200
        eventually(lambda: eager.get("/api/v1/teams/").is_success)


def test_pages_count_towards_the_rate(deck):
    refusal = next(
        filter(lambda r: r.is_error, (deck.client.get("/health") for _ in range(20 * REQUESTS)))
    )

    assert (refusal.status_code, refusal.headers["Retry-After"]) == (429, "1")
    assert "Slow down" in refusal.text


def open_socket(deck):
    cookie = {"Cookie": f"gpudeck_session={deck.client.cookies['gpudeck_session']}"}
    address = deck.stack.url.replace("http", "ws") + "/ws/"
    return connect(address, origin=deck.stack.url, additional_headers=cookie, open_timeout=60)


def try_socket(deck):
    with suppress(InvalidStatus):
        return open_socket(deck)


def test_a_socket_past_the_limit_is_refused_until_another_closes(deck):
    with ExitStack() as tabs:
        first, *_ = [
            tabs.enter_context(eventually(lambda: try_socket(deck))) for _ in range(SOCKETS)
        ]

        with pytest.raises(InvalidStatus, match="429"):
            open_socket(deck)
        first.close()
        tabs.enter_context(eventually(lambda: try_socket(deck)))


def test_a_large_message_closes_its_socket(deck):
    with eventually(lambda: try_socket(deck)) as tab:
        tab.send("a" * 70_000)

        assert_closes(tab, 1009)
