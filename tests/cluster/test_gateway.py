import pytest
from kubernetes import client

from cluster.errors import Forbidden, Unreachable
from cluster.gateway import Kubernetes
from cluster.resources import NAMESPACES
from tests.support.exporter import serving


@pytest.mark.parametrize("body", [b'{"kind": "Names', b"<html>Sign in</html>"])
def test_a_reply_that_is_not_json_counts_as_no_answer(body):
    with serving(lambda _: (200, "application/json", body)) as address:
        cluster = Kubernetes(client.Configuration(host=f"http://{address}"))

        with pytest.raises(Unreachable):
            cluster.get(NAMESPACES, "", "default")


def answering(readiness, *statuses):
    remaining = iter(statuses)

    def answer(request):
        return (
            readiness if request.path == "/readyz" else next(remaining),
            "application/json",
            b"{}",
        )

    return serving(answer)


@pytest.mark.parametrize("readiness", [403, 500])
def test_a_server_that_forbids_while_it_starts_is_asked_again(readiness):
    with answering(readiness, 403, 200) as address:
        cluster = Kubernetes(client.Configuration(host=f"http://{address}"))

        assert cluster.get(NAMESPACES, "", "default") == {}


def test_a_ready_servers_refusal_stands():
    with answering(200, 403, 200) as address, pytest.raises(Forbidden):
        Kubernetes(client.Configuration(host=f"http://{address}")).get(NAMESPACES, "", "default")
