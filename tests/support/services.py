from jobs.kinds.tensorboard import DEPLOYMENTS
from jobs.models import Definition
from tests.support.quotas import NOWHERE
from tests.support.waiting import eventually


def serve(team, name="api", who=None, **spec):
    """A custom service that the mirror has seen. Unless the spec says otherwise, no pod runs."""
    usual = {"type": "custom-serving", "restApiPort": 8000, **NOWHERE}
    job = (who or team.member).submit(team.namespace, name=name, **usual | spec)
    eventually(Definition.objects.filter(job=job["id"]).exclude(latest="").exists)
    return job


def update(who, job, query=None, **changes):
    return who.api.patch(f"jobs/{job['id']}/settings/", json=changes, params=query)


def roll_back(who, job, **query):
    return who.api.post(f"jobs/{job['id']}/roll-back/", params=query)


def service(who, namespace, name="api"):
    return who.api.get(f"services/{namespace}/{name}/").raise_for_status().json()


def deployment_of(kube, job):
    return kube.get(DEPLOYMENTS, job["namespace"], job["name"])


def container_of(kube, job):
    return deployment_of(kube, job)["spec"]["template"]["spec"]["containers"][0]


def variables_of(kube, job):
    return {each["name"]: each.get("value") for each in container_of(kube, job)["env"]}
