import pytest
from kubernetes import client

from cluster.errors import Unreachable
from cluster.gateway import Kubernetes
from cluster.resources import NAMESPACES
from tests.support.exporter import serving


@pytest.mark.parametrize("body", [b'{"kind": "Names', b"<html>Sign in</html>"])
def test_a_reply_that_is_not_json_counts_as_no_answer(body):
    with serving(lambda _: (200, "application/json", body)) as address:
        cluster = Kubernetes(client.Configuration(host=f"http://{address}"))

        with pytest.raises(Unreachable):
            cluster.get(NAMESPACES, "", "default")
