"""Services whose pods an operator makes. The tests write what it would."""

import pytest

from cluster.resources import PODS
from jobs.kinds.mpi import STATEFUL_SETS
from jobs.kinds.serving.distributed import LEADER_WORKER_SETS
from jobs.kinds.serving.kserve import INFERENCE_SERVICES, STOP
from jobs.kinds.serving.seldon import SELDON_DEPLOYMENTS
from jobs.kinds.tensorboard import DEPLOYMENTS
from tests.jobs.importing.test_import import send
from tests.support.crds import installed, minimal_crd
from tests.support.objects import names_in, reference_to
from tests.support.quotas import NOWHERE, attempt, set_quota
from tests.support.services import serve, service, update
from tests.support.waiting import eventually

POD = {"containers": [{"name": "a", "image": "a"}], "nodeSelector": NOWHERE["nodeSelectors"]}


@pytest.fixture(scope="module", autouse=True)
def _operators(kube):
    resources = (INFERENCE_SERVICES, LEADER_WORKER_SETS, SELDON_DEPLOYMENTS[0])
    with installed(kube, *map(minimal_crd, resources)):
        yield


def make_pods(kube, resource, namespace, name, owner=None, **labels):
    owners = [reference_to(owner)] if owner else []
    metadata = {"name": name, "namespace": namespace, "ownerReferences": owners, "labels": labels}
    template = {"metadata": {"labels": {"set": name}}, "spec": POD}
    spec = {"selector": {"matchLabels": {"set": name}}, "template": template}
    return kube.create(resource, resource.manifest(metadata, spec=spec))


def pods_of(team, job):
    return sorted(pod["name"] for pod in team.member.job(job)["instances"])


def test_a_deployment_is_a_job_only_with_arenas_label_and_no_operator(team, kube):
    make_pods(kube, DEPLOYMENTS, team.namespace, "database")
    job = team.submit(type="kserve", name="api", minReplicas=0, canaryTrafficPercent=10)
    owner = kube.get(INFERENCE_SERVICES, team.namespace, "api")
    make_pods(kube, DEPLOYMENTS, team.namespace, "api-predictor", owner, servingType="kserve")

    [pod] = eventually(lambda: pods_of(team, job))

    assert pod.startswith("api-predictor-")
    assert [each["name"] for each in team.member.jobs(namespace=team.namespace)] == ["api"]


def test_kserve_idles_at_zero_and_takes_a_canary_percentage(team, kube):
    job = team.submit(type="kserve", name="api", minReplicas=0)
    status = {"url": "http://api.example", "conditions": [{"type": "Ready", "status": "True"}]}
    kube.patch(INFERENCE_SERVICES, team.namespace, "api", {"status": status})
    assert "Idle" in team.member.wait_for(job, status="RUNNING")["reason"]

    assert update(team.member, job, canaryTrafficPercent=101).status_code == 400
    assert "“ftp” is not a storage scheme" in update(team.member, job, storageUri="ftp://a").text
    update(team.member, job, canaryTrafficPercent=10, storageUri="S3://a/b").raise_for_status()

    eventually(lambda: service(team.member, team.namespace)["versions"][0]["canaryPercent"] == 10)
    assert (
        kube.get(INFERENCE_SERVICES, team.namespace, "api")["spec"]["predictor"]["minReplicas"] == 0
    )


def test_a_groups_workers_belong_to_the_job_through_their_leaders_pod(team, kube):
    job = serve(team, type="distributed-serving")
    owner = kube.get(LEADER_WORKER_SETS, team.namespace, job["name"])
    make_pods(kube, STATEFUL_SETS, team.namespace, "group", owner)
    [leader] = eventually(lambda: names_in(kube, PODS, team.namespace))

    make_pods(kube, STATEFUL_SETS, team.namespace, leader, kube.get(PODS, team.namespace, leader))

    eventually(lambda: pods_of(team, job) == ["group-0", "group-0-0"])


def test_the_policy_sees_accounts_secrets_storage_and_routes_in_operators_objects(team):
    def kserve(annotations=None, **predictor):
        metadata = {"name": "a", "annotations": annotations or {}}
        return INFERENCE_SERVICES.manifest(metadata, spec={"predictor": {"model": {}, **predictor}})

    def seldon(annotations=None, **graph):
        predictor = {"name": "p", "graph": {"name": "g", "children": [{"name": "c", **graph}]}}
        spec = {"annotations": annotations or {}, "predictors": [predictor]}
        return SELDON_DEPLOYMENTS[0].manifest({"name": "a"}, spec=spec)

    for body, cause in [
        (kserve(serviceAccountName="root"), "the service account root"),
        (kserve({"serving.kserve.io/storageSecretName": "theirs"}), "“theirs” is not one of"),
        (kserve(model={"storage": {"key": "a"}}), "“storage-config” is not one of"),
        (kserve(model={"storageUri": "ftp://a"}), "the storage scheme “ftp”"),
        (kserve(workerSpec={"pipelineParallelSize": 8}), "workerSpec"),
        (seldon(envSecretRefName="theirs"), "“theirs” is not one of"),
        (seldon(serviceAccountName="root"), "the service account root"),
        (seldon(modelUri=":local:/etc"), "the storage scheme"),
        (seldon({"seldon.io/istio-gateway": "other/gateway"}), "seldon.io/istio-gateway"),
    ]:
        assert cause in send(team.member, team.namespace, body).json()["detail"]

    [made] = send(team.member, team.namespace, kserve(model={"name": "a"}), dry=True).json()[
        "manifests"
    ][:1]
    assert made["spec"]["predictor"]["automountServiceAccountToken"] is False
    assert made["spec"]["predictor"]["model"]["env"][0]["value"] == "void"


def test_an_update_that_starts_a_stopped_service_needs_quota(team):
    job = team.submit(type="kserve", name="api", gpuCount=2)
    team.member.api.post(f"jobs/{job['id']}/suspend/").raise_for_status()
    team.member.wait_for(job, status="SUSPENDED")
    set_quota(team, gpus=1)

    assert "no quota" in update(team.member, job, annotations={STOP: None}).json()["detail"]


def test_a_service_that_scales_by_itself_reserves_its_most_instances(team):
    set_quota(team, gpusPerUser=4)

    unbounded = attempt(team.member, team.namespace, type="kserve", gpuCount=1)
    job = team.submit(type="kserve", name="api", gpuCount=1, maxReplicas=3)

    assert "has to state its most instances" in unbounded.json()["detail"]
    assert "It needs 5 GPUs" in update(team.member, job, maxReplicas=5).json()["detail"]
    assert "has 1 of 4 free" in team.submit(gpuCount=2, **NOWHERE)["reason"]
