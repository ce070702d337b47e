import pytest
from kubernetes import client

from cluster.errors import Forbidden, Unreachable
from cluster.gateway import Kubernetes
from cluster.resources import NAMESPACES
from tests.support.exporter import serving


@pytest.fixture(autouse=True)
def no_pause(monkeypatch):
    monkeypatch.setattr("cluster.gateway.STARTING_SECONDS", 0)


@pytest.mark.parametrize("body", [b'{"kind": "Names', b"<html>Sign in</html>"])
def test_a_reply_that_is_not_json_counts_as_no_answer(body):
    with serving(lambda _: (200, "application/json", body)) as address:
        cluster = Kubernetes(client.Configuration(host=f"http://{address}"))

        with pytest.raises(Unreachable):
            cluster.get(NAMESPACES, "", "default")


NO_ROLE = b"""{"message": "jobs is forbidden: User \\"a\\" cannot create resource \\"jobs\\""}"""
NO_QUOTA = b"""{"message": "jobs is forbidden: exceeded quota"}"""


def reply_after(*refusals):
    replies = iter([*refusals, (200, b"{}")])

    def answer(_):
        status, body = next(replies)
        return status, "application/json", body

    with serving(answer) as address:
        return Kubernetes(client.Configuration(host=f"http://{address}")).get(NAMESPACES, "", "a")


def test_a_server_that_has_yet_to_read_its_roles_is_asked_again():
    assert reply_after((403, NO_ROLE)) == reply_after((401, b""), (403, NO_ROLE)) == {}


@pytest.mark.parametrize("bodies", [[NO_ROLE, NO_ROLE], [NO_QUOTA]])
def test_any_other_refusal_stands(bodies):
    with pytest.raises(Forbidden, match="jobs is forbidden"):
        reply_after(*((403, body) for body in bodies))
