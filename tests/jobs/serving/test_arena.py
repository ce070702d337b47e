"""What Arena's CLI made for services and model jobs, on the upstream CRDs."""

import json
import shlex

import pytest

from cluster.resources import CONFIG_MAPS, SERVICES
from jobs.kinds.base import patch_between
from jobs.kinds.serving import distributed, istio, kfserving, kserve, seldon
from tests.jobs.importing.test_import import send
from tests.jobs.importing.test_samples import RESOURCES, job_among, kind_of
from tests.support.crds import installed, upstream_crd
from tests.support.objects import names_in
from tests.support.quotas import NOWHERE
from tests.support.services import roll_back, serve, update

FOLDERS = {
    distributed.LEADER_WORKER_SETS: "lws",
    kserve.INFERENCE_SERVICES: "kserve",
    kfserving.INFERENCE_SERVICES: "kfserving",
    seldon.SELDON_DEPLOYMENTS[0]: "seldon-core",
    istio.DESTINATION_RULES[0]: "istio",
    istio.VIRTUAL_SERVICES[0]: "istio",
}
BY_IDENTITY = RESOURCES | {(each.api_version, each.kind): each for each in FOLDERS}


@pytest.fixture(scope="module")
def samples(shared, kube):
    files = [*shared.glob("samples/arena/serve-*.json"), *shared.glob("samples/arena/model-*.json")]
    crds = (upstream_crd(shared / "crds" / folder, each) for each, folder in FOLDERS.items())
    with installed(kube, *crds):
        yield {file.stem: json.loads(file.read_text()) for file in sorted(files)}


def pods_asked(body):
    return [(group.count, group.requests) for group in kind_of(body).report(body).groups]


def create(kube, namespace, body):
    metadata = {key: body["metadata"].get(key, {}) for key in ("name", "labels", "annotations")}
    fresh = {**body, "metadata": metadata | {"namespace": namespace}}
    if body["kind"] == "Service":
        ports = [{"name": port["name"], "port": port["port"]} for port in body["spec"]["ports"]]
        fresh["spec"] = {"selector": body["spec"]["selector"], "ports": ports}
    if "template" in body.get("spec", {}):
        body["spec"]["template"]["spec"]["nodeSelector"] = NOWHERE["nodeSelectors"]
    return kube.create(BY_IDENTITY[body["apiVersion"], body["kind"]], fresh)


def test_every_line_asks_for_the_pods_that_arena_did(samples, team, kube):
    for name, sample in samples.items():
        reply = send(team.member, team.namespace, text=shlex.join(sample["argv"]), dry=True)

        assert reply.status_code == 200, f"{name}: {reply.text}"
        ours, theirs = reply.json()["manifests"][0], job_among(sample["objects"])
        assert pods_asked(ours) == pods_asked(theirs), name
        if name.startswith("model-"):
            commands = (
                b["spec"]["template"]["spec"]["containers"][0]["command"] for b in (ours, theirs)
            )
            assert set(next(commands)[-1].split()) == set(next(commands)[-1].split()), name


def test_what_arena_made_is_shown_updated_rolled_back_and_deleted_whole(samples, team, kube):
    lead = team.lead
    for name, sample in samples.items():
        made = job_among([create(kube, team.namespace, body) for body in sample["objects"]])
        resource = BY_IDENTITY[made["apiVersion"], made["kind"]]
        job = lead.find(team.namespace, made["metadata"]["name"])

        assert job["type"] in json.dumps(made), name
        assert (job["type"] == sample["argv"][3]) == name.startswith("model-"), name
        lead.web.get(f"/jobs/{job['id']}/").raise_for_status()
        if name.startswith("serve-"):
            serving = kind_of(made).report(made).serving
            page = lead.web.get(f"/services/{team.namespace}/{serving.name}/")
            assert serving.version in page.raise_for_status().text
            lead.web.get(f"/services/{job['id']}/update/").raise_for_status()

            reply = update(lead, job, {"dryRun": True}, envs={"A": "b"})
            assert reply.status_code == 200, f"{name}: {reply.text}"
            assert not [line for line in reply.json()["diff"].splitlines() if line[0] == "-"], name
            update(lead, job, envs={"A": "b"}).raise_for_status()
            roll_back(lead, job).raise_for_status()
            now = kube.get(resource, team.namespace, job["name"])
            assert patch_between(made["spec"], now["spec"]) == {}, name

        lead.api.delete(f"jobs/{job['id']}/").raise_for_status()
        kinds = (CONFIG_MAPS, SERVICES, istio.VIRTUAL_SERVICES[0])
        left = {n for each in kinds for n in names_in(kube, each, team.namespace)}
        assert left <= {"kube-root-ca.crt"}, name


def test_arenas_first_istio_version_does_not_take_the_others_routes_along(samples, team, kube):
    for body in samples["serve-tensorflow-05"]["objects"]:
        create(kube, team.namespace, body)
    first = team.lead.find(team.namespace, "mymnist-v1-tensorflow-serving")
    serve(team, "mymnist", type="tf-serving", version="v2", restApiPort=8501)

    team.lead.api.delete(f"jobs/{first['id']}/").raise_for_status()

    assert istio.weights_in(kube.get(istio.VIRTUAL_SERVICES[0], team.namespace, "mymnist")) == {
        "v2": 100
    }
    assert "mymnist" in names_in(kube, SERVICES, team.namespace)
