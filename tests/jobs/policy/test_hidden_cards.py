"""Pods that ask for no GPU see none, also where the object has no template for them."""

import json

import pytest

from jobs.kinds import build, dlrover, parse_spec
from jobs.kinds.base import Site

VOID = [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"}]
GPU = {"name": "nvidia.com/gpu", "quantity": 1}


def previewed(team, **spec):
    given = {"name": "a", "namespace": team.namespace, "image": "b", **spec}
    reply = team.admin.api.post("jobs/?dryRun=true", json=given)
    return reply.raise_for_status().json()["manifests"][0]["spec"]


def importing(who, team, api_version, kind, **spec):
    body = {"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}, "spec": spec}
    given = {"namespace": team.namespace, "text": json.dumps(body)}
    return who.api.post("jobs/import/?dryRun=true", json=given)


def spark(who, team, version="v1beta2", **spec):
    roles = {"driver": {}, "executor": {"gpu": GPU}}
    group = "sparkoperator.k8s.io"
    return importing(who, team, f"{group}/{version}", "SparkApplication", **roles | spec)


def spec_in(reply):
    assert reply.status_code == 200, reply.text
    return reply.json()["manifests"][0]["spec"]


def test_a_resource_that_only_sounds_like_a_card_unveils_none(team):
    made = previewed(team, type="job", command="c", devices={"aliyun.com/gpu-count": 1})

    assert VOID[0] in made["template"]["spec"]["containers"][0]["env"]


def test_spark_from_the_form(team):
    made = previewed(team, type="sparkjob", jar="c", executor={"gpuCount": 1})

    assert made["driver"]["env"] == VOID
    assert "env" not in made["executor"]


@pytest.mark.parametrize(
    ("version", "field", "hidden"),
    [("v1beta2", "env", VOID), ("v1beta1", "envVars", {"NVIDIA_VISIBLE_DEVICES": "void"})],
)
def test_imported_spark(team, version, field, hidden):
    made = spec_in(spark(team.member, team, version))

    assert made["driver"][field] == hidden
    assert field not in made["executor"]


def test_spark_keeps_gpus_that_it_asks_for_in_its_settings(team):
    settings = {"spark.executor.resource.gpu.amount": "1"}

    made = spec_in(spark(team.admin, team, executor={}, sparkConf=settings))

    assert "env" not in made["executor"]


@pytest.mark.parametrize(
    "spec",
    [
        {"sparkConf": {"spark.executorEnv.NVIDIA_VISIBLE_DEVICES": "all"}},
        {"driver": {"envVars": {"NVIDIA_VISIBLE_DEVICES": "all"}}},
    ],
)
def test_spark_cannot_take_unallocated_cards(team, spec):
    reply = spark(team.member, team, **spec)

    assert reply.status_code == 403
    assert "unallocated cards" in reply.text


@pytest.mark.parametrize(("gpus", "variables"), [(0, VOID), (1, None)])
def test_a_train_job(team, gpus, variables):
    trainer = previewed(team, type="trainjob", runtime="c", gpuCount=gpus)["trainer"]

    assert trainer.get("env") == variables
    assert trainer["resourcesPerNode"]["limits"] == {"nvidia.com/gpu": gpus}


def test_a_train_job_keeps_the_gpus_of_its_runtime(team):
    spec = {"runtimeRef": {"name": "c"}, "trainer": {"numNodes": 2}}

    reply = importing(team.admin, team, "trainer.kubeflow.org/v1alpha1", "TrainJob", **spec)

    assert "env" not in spec_in(reply)["trainer"]


def test_rays_submitter_which_can_also_pull_its_image(team):
    made = previewed(team, type="rayjob", command="c", gpuCount=1, imagePullSecrets=["d"])

    pod = made["submitterPodTemplate"]["spec"]
    assert pod["containers"][0]["env"] == VOID
    assert (pod["containers"][0]["image"], pod["imagePullSecrets"]) == ("b", [{"name": "d"}])


@pytest.mark.parametrize(
    ("lacking", "is_merged"), [([], True), ([dlrover.ELASTIC_SCHEDULING], False)]
)
def test_dlrovers_master_where_a_template_does_not_replace_the_operators(lacking, is_merged):
    name = dlrover.ELASTIC_JOBS.name
    site = Site({}, {name: "v1alpha1"}, {name: lacking})
    spec = {"type": "elasticjob", "name": "a", "namespace": "b", "image": "c", "command": "d"}

    roles = build(parse_spec(spec), site)[0].body["spec"]["replicaSpecs"]

    master = {"template": {"spec": {"containers": [{"name": "main", "env": VOID}]}}}
    assert roles.get("dlrover-master") == (master if is_merged else None)
