"""Upstream's manifests and what Arena's CLI made, on the upstream CRDs."""

import json
import shlex

import msgspec
import pytest
import yaml

from cluster.requests import Resources
from jobs import kinds
from jobs.arena.records import SIDE_RESOURCES
from jobs.importing.cleaning import cleaned
from jobs.importing.renaming import mappings_in
from jobs.importing.spec import JOB_RESOURCES
from jobs.kinds import ray
from jobs.kinds.batch import JOBS
from teams.guard_rails.secrets import SECRETS
from teams.models import User
from tests.jobs.importing.test_import import send
from tests.support.crds import installed, upstream_crd
from tests.support.objects import names_in
from tests.support.people import unique

RESOURCES = {
    (each.api_version, each.kind): each for each in (*JOB_RESOURCES, *SIDE_RESOURCES, SECRETS)
}

# A cluster has one release of each CRD, so they take turns.
TURNS = {
    "arena": ["crds-alternate/arena/mpijobs", "crds/*"],
    "current": ["crds/mpi-operator", "crds-alternate/pytorch-operator", "crds-alternate/spark*"],
    "merged": ["crds-alternate/training-operator/mpijobs"],
}


@pytest.fixture(scope="module", params=TURNS)
def served(request, shared, kube):
    crds = {}
    for pattern in TURNS[request.param]:
        folders, _, only = pattern.rpartition("/") if pattern.count("/") > 1 else (pattern, "", "")
        for folder in shared.glob(folders):
            for resource in JOB_RESOURCES:
                is_there = (folder / f"{resource.name}.yaml.gz").exists()
                if is_there and only in ("", resource.plural) and resource.name not in crds:
                    crds[resource.name] = upstream_crd(folder, resource)
    versions = {
        (name, version["name"])
        for name, crd in crds.items()
        for version in crd["spec"]["versions"]
        if version["storage"]
    }
    with installed(kube, *crds.values()):
        yield [JOBS, *(each for each in JOB_RESOURCES if (each.name, each.version) in versions)]


in_arenas_turn = pytest.mark.parametrize("served", ["arena"], indirect=True)


def resource_of(body):
    return RESOURCES.get((body["apiVersion"], body["kind"]))


def job_among(bodies):
    candidates = (body for body in bodies if body and resource_of(body) in JOB_RESOURCES)
    return next((b for b in candidates if kind_of(b).is_job(b["metadata"].get("labels", {}))), None)


def kind_of(body):
    return kinds.BY_RESOURCE[resource_of(body).name]


def outline(body):
    """By role, the number of pods and what their main container asks for and runs."""
    kind = kind_of(body)
    return {
        role: (count, asked.amounts(), container.get("image"), command.replace("$$", "$"))
        for role, count, template, *_ in kind.pod_sets(body)
        for container in template["spec"]["containers"][:1]
        for asked in [msgspec.convert(container.get("resources", {}), Resources)]
        for command in [" ".join(container.get("command", [entrypoint_of(body)]))]
    }


def entrypoint_of(body):
    variables = (each for mapping in mappings_in(body) for each in mapping.get("env") or [])
    carried = (each["value"] for each in variables if each["name"] == ray.COMMAND)
    return next(carried, body["spec"].get("entrypoint", ""))


def arena_samples(shared):
    for file in sorted(shared.glob("samples/arena/submit-*.json")):
        sample = json.loads(file.read_text())
        yield file.stem, sample["argv"], sample["objects"]


def test_every_sample_manifest_imports_and_is_shown(served, shared, team):
    shown = []
    for file in sorted(shared.glob("samples/manifests/*/*.yaml")):
        body = job_among(yaml.safe_load_all(file.read_text()))
        if body and resource_of(body) in served:
            reply = send(team.admin, team.namespace, text=file.read_text(), name=unique())
            assert reply.status_code == 201, f"{file.name}: {reply.text}"
            report = kinds.BY_RESOURCE[resource_of(body).name].report(body)
            job = team.admin.wait_for(reply.json(), owner=team.admin.name)
            if body["spec"].get("suspend"):
                team.admin.wait_for(job, status="SUSPENDED")
            assert job["status"] != "FAILED", file.name
            assert job["requestGPUs"] == report.requested_gpus, file.name
            assert job["name"] in team.admin.web.get(f"/jobs/{job['id']}/").raise_for_status().text
            shown.append(file.name)

    assert len(shown) > 1


@in_arenas_turn
def test_every_sample_line_gives_the_roles_that_arena_made(served, shared, team):
    for name, argv, objects in arena_samples(shared):
        if "--tensorboard" in argv and "mpijob" in name:  # v1alpha1 takes no sidecar
            assert "volume claim" in send(team.admin, team.namespace, text=shlex.join(argv)).text
            argv.remove("--tensorboard")
        reply = send(team.admin, team.namespace, text=shlex.join(argv), name=name)
        assert reply.status_code == 201, f"{name}: {reply.text}"
        ours, theirs = outline(reply.json()["manifests"][0]), outline(job_among(objects))
        ours.pop("submitter", None)  # Arena leaves Ray's for the operator to make up
        for role, (count, requests, images, command) in list(theirs.items()):
            if "," in (images or ""):  # Arena's --taskImages forgets to split its list
                del theirs[role]
                for number, image in enumerate(images.split(",")):
                    theirs[f"task-{number}"] = (count, requests, image, command)
        assert ours == theirs, name


@in_arenas_turn
def test_the_sample_cron_line_gives_the_same_job_and_timing(served, shared, team):
    sample = json.loads((shared / "samples/arena/cron-tfjob-01.json").read_text())
    line, cron = shlex.join(sample["argv"]), sample["objects"][0]["spec"]

    preview = send(team.admin, team.namespace, text=line, dry=True).json()
    schedule = send(team.admin, team.namespace, text=f"{line} --deadline 2099-01-01").json()

    workload = {**cron["template"], **cron["template"]["workload"]}
    assert outline(preview["manifests"][0]) == outline(workload)
    assert "deadline" in preview["warnings"]
    for name in ("schedule", "concurrencyPolicy", "historyLimit"):
        assert schedule[name] == cron[name]


@in_arenas_turn
def test_what_arena_made_is_shown_as_its_makers_and_deleted_whole(served, shared, team, kube):
    User.objects.filter(pk=team.member.user.pk).update(kubernetes_name="admin")
    for name, argv, objects in arena_samples(shared):
        for body in objects:
            metadata = {**body["metadata"], "namespace": team.namespace, "ownerReferences": []}
            fresh = cleaned(body) | {"metadata": metadata | {"uid": None}}
            if body["kind"] == "Service":
                fresh["spec"] = {"ports": [{"port": 6006}]}
            if body["kind"] == "Deployment":
                fresh["spec"]["replicas"] = 0
            if body["kind"] != "Secret":  # it would stay, in the way of the next sample
                kube.create(resource_of(body), fresh)
        metadata = job_among(objects)["metadata"]

        job = team.member.find(team.namespace, metadata["name"])

        assert (job["type"], job["owner"]) == (metadata["labels"]["app"], team.member.name), name
        gpus = metadata["annotations"].get("requestGPUsOfJobOwner", "0")
        assert (job["status"], job["requestGPUs"]) == ("PENDING", int(gpus)), argv
        team.member.api.delete(f"jobs/{job['id']}/").raise_for_status()
        left = {n for each in SIDE_RESOURCES for n in names_in(kube, each, team.namespace)}
        assert left <= {"kube-root-ca.crt"}, name


# Last, or pytest would install Arena's CRDs again after it.
@pytest.mark.parametrize("served", ["current"], indirect=True)
def test_every_sample_mpi_line_imports_as_written_on_todays_operator(served, shared, team):
    for name, argv, objects in arena_samples(shared):
        if "mpijob" in name:
            reply = send(team.admin, team.namespace, text=shlex.join(argv), name=name)
            ours = outline(reply.raise_for_status().json()["manifests"][0])
            *worker, command = outline(job_among(objects))["worker"]
            assert (ours["worker"], ours["launcher"][-1]) == ((*worker, ""), command), name
