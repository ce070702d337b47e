from cluster.models import StoredObject
from tests.support.waiting import eventually

UNTIL_STOPPED = "trap 'exit 0' TERM; sleep 600 & wait"
# No node has this label, so such pods take quota and cost the test no process.
NOWHERE = {"nodeSelectors": {"example.com/pool": "absent"}}


def change_quota(team, **terms):
    return team.admin.api.patch(f"teams/{team.namespace}/", json={"quota": terms})


def set_quota(team, **terms):
    response = change_quota(team, **terms)
    assert response.status_code == 200, response.text


def create_mirrored(kube, resource, metadata, **fields):
    """Makes an object as kubectl would, and waits until GPUDeck knows of it."""
    made = kube.create(resource, resource.manifest(metadata, **fields))
    eventually(StoredObject.objects.filter(uid=made["metadata"]["uid"]).exists)
    return made


def attempt(person, namespace, **spec):
    common = {"type": "job", "name": "attempt", "image": "python:3", "command": "true"}
    return person.api.post("jobs/", json={**common, "namespace": namespace, **spec})


def stop(person, job):
    """A job cannot be stopped during the moment in which its objects are being created."""
    eventually(lambda: person.api.post(f"jobs/{job['id']}/stop/").status_code == 200)
