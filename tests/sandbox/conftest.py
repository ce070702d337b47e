import pytest

from cluster.errors import NotFound
from cluster.resources import EVENTS, PODS
from tests.support.people import unique
from tests.support.waiting import eventually


class Pod:
    """A pod in the sandbox, seen through the API server."""

    def __init__(self, kube, namespace, name):
        self.kube, self.namespace, self.name = kube, namespace, name

    def read(self):
        return self.kube.get(PODS, self.namespace, self.name)

    def wait(self, phase):
        def reached():
            status = self.read()["status"]
            assert status["phase"] == phase, status
            return status

        return eventually(reached)

    def container(self):
        return self.read()["status"].get("containerStatuses", [{"state": {}}])[0]

    def wait_for_reason(self, reason):
        eventually(lambda: self.container()["state"].get("waiting", {}).get("reason") == reason)
        return self.container()

    def open_log(self, **query):
        path = PODS.path(self.namespace, self.name, "log")
        return self.kube.open("GET", path, query={"container": "main", **query})

    def log(self, **query):
        with self.open_log(**query) as response:
            return response.data

    def output(self):
        self.wait("Succeeded")
        return self.log().decode()

    def wait_for_output(self, text):
        self.wait("Running")
        eventually(lambda: text in self.log())

    def events(self):
        query = {"fieldSelector": f"involvedObject.name={self.name}"}
        listing = self.kube.json("GET", EVENTS.path(self.namespace), query=query)
        return [f"{event['reason']}: {event['message']}" for event in listing["items"]]

    def delete(self, **options):
        self.kube.json("DELETE", PODS.path(self.namespace, self.name), body=options)

    def is_gone(self):
        try:
            self.read()
        except NotFound:
            return True
        return False


@pytest.fixture
def start_pod(kube, team):
    """Starts a pod whose container `main` runs a shell script."""

    def start(script="true", *, spec=None, metadata=None, **container):
        name = f"pod-{unique()}"
        main = {"name": "main", "image": "busybox:1", "command": ["sh", "-c", script], **container}
        manifest = PODS.manifest(
            {"name": name, "namespace": team.namespace, **(metadata or {})},
            spec={"restartPolicy": "Never", "containers": [main], **(spec or {})},
        )
        kube.create(PODS, manifest)
        return Pod(kube, team.namespace, name)

    return start
