import hashlib
import json

import pytest

from cluster.resources import CONFIG_MAPS, SERVICES
from jobs.kinds.tensorflow import TF_JOBS
from teams.guard_rails.secrets import SECRETS
from teams.models import User
from tests.support.crds import installed, minimal_crd
from tests.support.objects import names_in, reference_to

OF_THE_JOB = {"app": "tfjob", "release": "a"}


@pytest.fixture(scope="module", autouse=True)
def _tf_jobs(kube):
    with installed(kube, minimal_crd(TF_JOBS)):
        yield


def test_a_job_carries_arenas_labels_and_a_record_without_its_secrets(team, kube):
    name = f"oidc:{team.member.name}"
    User.objects.filter(pk=team.member.user.pk).update(kubernetes_name=name)
    options = {"envs": {"A": "hush"}, "command": "hush", "configFiles": {"/a": "b"}}
    team.submit(type="tfjob", name="a", workers=2, gpuCount=3, **options)

    made = kube.get(TF_JOBS, team.namespace, "a")
    record = kube.get(CONFIG_MAPS, team.namespace, "a-tfjob")

    uid = {"arena.kubeflow.org/uid": hashlib.md5(name.encode()).hexdigest()}
    for each in (made, made["spec"]["tfReplicaSpecs"]["Worker"]["template"]):
        assert each["metadata"]["labels"].items() >= (OF_THE_JOB | uid).items()
        assert each["metadata"]["annotations"]["requestGPUsOfJobOwner"] == "6"
    assert record["data"]["app"] == "tfjob.kubeflow.org/a\nconfigmap/a-files"
    assert record["metadata"]["labels"].items() >= {"createdBy": "arena", **uid}.items()
    assert "hush" not in json.dumps(record)


def test_a_forged_record_deletes_nothing_that_is_not_the_jobs(team, kube):
    def make(resource, name, labels, owners=(), **fields):
        metadata = {"name": name, "namespace": team.namespace, "labels": labels}
        metadata["ownerReferences"] = [reference_to(owner) for owner in owners]
        return kube.create(resource, resource.manifest(metadata, **fields))

    secret = {"name": "a", "key": "TOKEN", "value": "b"}
    team.lead.api.post(f"teams/{team.namespace}/secrets/", json=secret).raise_for_status()
    make(TF_JOBS, "a", OF_THE_JOB, spec={"tfReplicaSpecs": {}})
    other = make(TF_JOBS, "a-2", OF_THE_JOB, spec={"tfReplicaSpecs": {}})
    make(SERVICES, "a-tensorboard", OF_THE_JOB, spec={"clusterIP": "None"})
    make(CONFIG_MAPS, "a-unrelated", {})
    make(CONFIG_MAPS, "a-2-files", OF_THE_JOB, [other])
    entries = [
        *("tfjob.kubeflow.org/a", "tfjob.kubeflow.org/a-2", "service/a-tensorboard", "secret/a"),
        *("configmap/a-unrelated", "configmap/a-2-files", "service/a-/../..", "; true", ""),
    ]
    make(CONFIG_MAPS, "a-tfjob", {"createdBy": "arena"}, data={"app": "\n".join(entries)})

    job = team.lead.find(team.namespace, "a")
    team.lead.api.delete(f"jobs/{job['id']}/").raise_for_status()

    left = {
        each.kind: set(names_in(kube, each, team.namespace)) - {"kube-root-ca.crt"}
        for each in (TF_JOBS, SERVICES, SECRETS, CONFIG_MAPS)
    }
    assert left == {
        "TFJob": {"a-2"},
        "Service": set(),
        "Secret": {"a"},
        "ConfigMap": {"a-unrelated", "a-2-files"},
    }
