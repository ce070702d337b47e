from cluster.resources import NAMESPACES
from tests.support.waiting import eventually


def isolate(kube, team, value="true"):
    labels = {"arena.kubeflow.org/isolate-user": value}
    kube.patch(NAMESPACES, "", team.namespace, {"metadata": {"labels": labels}})
    path = f"teams/{team.namespace}/"
    eventually(lambda: team.lead.api.get(path).json()["isIsolated"] == bool(value))
