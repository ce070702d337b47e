"""PyTorch where the cluster serves PyTorchJobs. No operator runs, so the test writes its part."""

import pytest

from cluster.resources import PODS
from jobs import submit
from jobs.kinds import parse_spec
from jobs.kinds.pytorch import PYTORCH_JOBS
from tests.support.crds import installed, minimal_crd, upstream_crd
from tests.support.objects import names_in, reference_to
from tests.support.waiting import eventually


def start_pod(kube, owner, role):
    template = owner["spec"]["pytorchReplicaSpecs"][role]["template"]
    labels = {
        "training.kubeflow.org/replica-type": role.lower(),
        "training.kubeflow.org/replica-index": "0",
    }
    metadata = {
        "name": f"{owner['metadata']['name']}-{role.lower()}-0",
        "namespace": owner["metadata"]["namespace"],
        "labels": labels,
        "ownerReferences": [reference_to(owner)],
    }
    kube.create(PODS, PODS.manifest(metadata, spec=template["spec"]))


class TestWithTheCrd:
    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def crd(cls, kube):
        with installed(kube, minimal_crd(PYTORCH_JOBS)):
            yield

    def test_a_job_is_a_pytorchjob_and_runs_once_all_its_pods_do(self, team, kube):
        job = team.submit(type="pytorchjob", name="ddp", workers=2, gpuCount=1, command="sleep 600")
        made = kube.get(PYTORCH_JOBS, team.namespace, "ddp")
        running = {"status": {"conditions": [{"type": "Running", "status": "True"}]}}

        kube.patch(PYTORCH_JOBS, team.namespace, "ddp", running)
        start_pod(kube, made, "Worker")
        eventually(lambda: [p["status"] for p in team.member.job(job)["instances"]] == ["Running"])
        assert team.member.job(job)["status"] == "PENDING"
        start_pod(kube, made, "Master")

        team.member.wait_for(job, status="RUNNING", allocatedGPUs=2, chiefName="ddp-master-0")
        team.member.api.post(f"jobs/{job['id']}/stop/").raise_for_status()
        assert names_in(kube, PYTORCH_JOBS, team.namespace) == []

    def test_an_admin_can_ignore_an_operator_that_does_not_run(self, team, settings):
        settings.IGNORED_OPERATORS = [PYTORCH_JOBS.name]
        spec = {"type": "pytorchjob", "name": "a", "image": "b", "command": "c"}

        plan = submit.plan(parse_spec({**spec, "namespace": team.namespace}), team.member.user)

        assert [resource.kind for resource, _ in plan.draft.manifests] == ["Job", "Service"]

    @pytest.mark.parametrize(
        ("spec", "complaint"),
        [
            ({}, "it has no 'pytorchReplicaSpecs'"),
            ({"pytorchReplicaSpecs": {"A": {"replicas": "x", "template": {}}}}, "Expected `int`"),
            ({"pytorchReplicaSpecs": []}, "is malformed"),
        ],
    )
    def test_a_malformed_job_is_shown_as_such(self, team, kube, spec, complaint):
        metadata = {"name": "broken", "namespace": team.namespace}
        kube.create(PYTORCH_JOBS, PYTORCH_JOBS.manifest(metadata, spec=spec))

        job = team.lead.find(team.namespace, "broken")

        assert complaint in job["reason"]
        assert team.lead.web.get(f"/jobs/{job['id']}/").status_code == 200
        assert team.lead.api.delete(f"jobs/{job['id']}/").status_code == 204

    def test_an_object_that_cannot_be_stored_is_reported_and_stops_nothing(self, team, kube):
        container = {"resources": {"limits": {"nvidia.com/gpu": "1e30"}}}
        roles = {"Master": {"template": {"spec": {"containers": [container]}}}}
        metadata = {"name": "absurd", "namespace": team.namespace}
        absurd = PYTORCH_JOBS.manifest(metadata, spec={"pytorchReplicaSpecs": roles})
        uid = kube.create(PYTORCH_JOBS, absurd)["metadata"]["uid"]

        eventually(lambda: "absurd" in team.admin.web.get("/").text)
        team.member.wait_for(team.submit(), status="SUCCEEDED")
        assert "absurd" not in team.outsider.web.get("/").text
        kube.delete(PYTORCH_JOBS, team.namespace, "absurd", uid=uid)
        eventually(lambda: "could not be read" not in team.admin.web.get("/").text)


@pytest.mark.parametrize("folder", ["crds/training-operator", "crds-alternate/arena"])
def test_upstream_crds_accept_our_manifest_under_strict_validation(team, kube, shared, folder):
    crd = upstream_crd(shared / folder, PYTORCH_JOBS)
    options = {"cpu": "2", "memory": "1Gi", "envs": {"A": "b"}, "nodeSelectors": {"pool": "a"}}

    with installed(kube, crd):
        job = team.submit(type="pytorchjob", workers=3, gpuCount=2, workingDir="/code", **options)
        roles = kube.get(PYTORCH_JOBS, team.namespace, job["name"])["spec"]["pytorchReplicaSpecs"]

    assert {name: role["replicas"] for name, role in roles.items()} == {"Master": 1, "Worker": 2}
    assert job["requestGPUs"] == 6
