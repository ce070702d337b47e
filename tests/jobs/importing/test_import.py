import json
from copy import deepcopy

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

from cluster.resources import CONFIG_MAPS, SERVICES
from core.errors import Refusal
from jobs import drafts, kinds, submit
from jobs.importing.renaming import mappings_in, rename
from jobs.importing.spec import from_objects
from jobs.kinds.base import Manifest, Site
from jobs.kinds.batch import JOBS
from jobs.launch import JOB_ID_LABEL
from jobs.models import Job
from tests.jobs.kinds.test_contract import least_spec
from tests.support.logs import log_of
from tests.support.objects import batch_job, names_in
from tests.support.quotas import NOWHERE

LINE = "arena submit tf \\\n --name=greet --gpus=1 --image=python:3 'echo $gpus in $PWD'"


def send(who, namespace, *bodies, text=None, dry=False, **fields):
    given = {"namespace": namespace, "text": text or yaml.safe_dump_all(bodies), **fields}
    return who.api.post("jobs/import/", json=given, params={"dryRun": dry})


def with_companions(namespace):
    job = batch_job(namespace, "train", command="echo $GREETING from train-0.train")
    pod = job["spec"]["template"]["spec"]
    pod["subdomain"] = "train"
    pod["containers"][0]["envFrom"] = [{"configMapRef": {"name": "words"}}]
    service = {"clusterIP": "None", "selector": {"job-name": "train"}}
    return [
        CONFIG_MAPS.manifest({"name": "words"}, data={"GREETING": "hello"}),
        job,
        SERVICES.manifest({"name": "train"}, spec=service),
    ]


def built(namespace, type, **options):
    """The object that the form would make, were the kind's operator installed."""
    kind = kinds.WITH_FORMS[type]
    spec = kinds.parse_spec({**least_spec(kind), "namespace": namespace, **options})
    resource = kind.resources[0]
    return kinds.build(spec, Site({"a": "b"}, {resource.name: resource.version}))[0].body


def test_manifests_run_and_can_run_again_under_another_name(team, kube):
    first = send(team.member, team.namespace, *with_companions(team.namespace)).json()
    stored = Job.objects.get(pk=first["id"]).definition.spec
    again = submit.submit(drafts.restore({**stored, "name": "again"}), team.member.user)
    second = {"id": again.pk}

    for job, name in [(first, "train"), (second, "again")]:
        team.member.wait_for(job, status="SUCCEEDED", owner=team.member.name)
        assert f"hello from {name}-0.{name}" in log_of(team.member, job)
        selector = kube.get(SERVICES, team.namespace, name)["spec"]["selector"]
        assert selector == {"job-name": name, JOB_ID_LABEL: str(job["id"])}
    team.member.api.delete(f"jobs/{first['id']}/").raise_for_status()
    left = set(names_in(kube, CONFIG_MAPS, team.namespace)) - {"kube-root-ca.crt"}
    assert left == {"again-words"}


@pytest.mark.parametrize(
    ("said", "renamed"),
    [
        ("--init-method tcp://train-0.peers:23456", "--init-method tcp://copy-0.copy-peers:23456"),
        ("ping train-${i}.peers train-$i.peers", "ping copy-${i}.copy-peers copy-$i.copy-peers"),
        ("train-node-0-0.train train-worker-1.train", "copy-node-0-0.copy copy-worker-1.copy"),
        ("grpc://train-ps-0:2222", "grpc://copy-ps-0:2222"),
        ("peers:29400 http://peers/a", "copy-peers:29400 http://copy-peers/a"),
        ("--master_addr=peers peers.b.svc", "--master_addr=copy-peers copy-peers.b.svc"),
        ("python train.py peers.py s3://peers/a /out/train-0.train --mode peers", None),
        ("curl https://peers.example.com:443", None),
    ],
)
def test_a_copy_calls_its_own_hosts_and_not_the_originals(said, renamed):
    container = {
        "args": [said, "--host", "peers"],
        "env": [{"name": "MASTER_ADDR", "value": "peers"}, {"name": "MODE", "value": "peers"}],
    }
    bodies = [job_with("b", container=container), SERVICES.manifest({"name": "peers"}, spec={})]
    bodies[0]["metadata"]["name"] = "train"

    job, _ = drafts.draft(from_objects(bodies, "b", "copy"), Site({"a": "b"}, {})).manifests

    [made] = job.body["spec"]["template"]["spec"]["containers"]
    assert made["args"] == [renamed or said, "--host", "copy-peers"]
    assert [each["value"] for each in made["env"]] == ["copy-peers", "peers"]


def test_a_copy_of_a_spark_application_reads_its_own_config_maps():
    spec = {"sparkConfigMap": "pi-conf", "driver": {"configMaps": [{"name": "pi-conf"}]}}
    job = Manifest(JOBS, {"metadata": {"name": "pi"}, "spec": spec})

    rename([job, Manifest(CONFIG_MAPS, {"metadata": {"name": "pi-conf"}})], "copy")

    assert spec == {
        "sparkConfigMap": "copy-conf",
        "driver": {"configMaps": [{"name": "copy-conf"}]},
    }


def test_what_kubectl_prints_becomes_a_new_job_of_whoever_imports_it(team, kube):
    original = team.teammate.wait_for(team.teammate.submit(team.namespace), status="SUCCEEDED")
    printed = kube.get(JOBS, team.namespace, original["name"])
    printed["metadata"] |= {"generateName": "copy-", "name": None, "finalizers": ["a.b/c"]}
    forged = {"arena.kubeflow.org/uid": "a", "kueue.x-k8s.io/queue-name": "b"}
    printed["metadata"]["labels"] |= forged

    copy = send(team.member, team.namespace, printed).raise_for_status().json()

    team.member.wait_for(copy, status="SUCCEEDED", owner=team.member.name)
    made = kube.get(JOBS, team.namespace, copy["name"])
    assert copy["name"].startswith("copy-")
    assert made["metadata"]["labels"] == {JOB_ID_LABEL: copy["id"]}
    assert "finalizers" not in made["metadata"]
    assert original["id"] not in json.dumps(made)


def test_an_arena_line_runs_with_no_operator(team):
    job = send(team.member, team.namespace, text=LINE).raise_for_status().json()

    team.member.wait_for(job, status="SUCCEEDED", type="tfjob", requestGPUs=1)
    assert "1 in /root" in log_of(team.member, job)


def test_a_cron_line_becomes_a_schedule_or_fills_in_the_forms_timing(team):
    line = LINE.replace("submit", "cron") + " --schedule '0 0 22 * * ?' --suspend"

    form = team.member.web.post("/jobs/import/", data={"namespace": team.namespace, "text": line})
    schedule = send(team.member, team.namespace, text=line).raise_for_status().json()

    assert 'value="0 0 22 * * ?"' in form.text
    assert (schedule["concurrencyPolicy"], schedule["suspend"]) == ("Allow", True)
    assert team.member.jobs() == []


def test_a_refusal_by_the_policy_names_the_flag(team):
    refused = send(team.member, team.namespace, text=f"{LINE} --hostPID")

    assert refused.status_code == 403
    assert refused.json()["detail"].startswith("Line 2, --hostPID: This team's jobs may not")


def test_only_an_admin_moves_text_out_of_the_namespace_that_it_names(team, kube):
    for text in (yaml.safe_dump(batch_job("kube-system", "a")), f"{LINE} -n kube-system"):
        assert send(team.member, team.namespace, text=text).status_code == 403
        assert send(team.member, "", text=text).status_code == 403
        preview = send(team.admin, team.namespace, text=text, dry=True).json()
        assert preview["manifests"][0]["metadata"]["namespace"] == team.namespace
        assert "kube-system" in preview["warnings"]["namespace"]
    assert names_in(kube, JOBS, team.namespace) == []


def job_with(namespace, pod=(), container=(), **spec):
    job = batch_job(namespace, "a", **spec)
    job["spec"]["template"]["spec"] |= dict(pod)
    job["spec"]["template"]["spec"]["containers"][0] |= dict(container)
    return job


def test_a_member_finds_no_way_around_the_policy_or_the_limits(team):
    space = team.namespace
    team.admin.api.put(f"teams/{space}/grants/", json={"serviceAccounts": []}).raise_for_status()
    secret = {"name": "cards", "key": "NVIDIA_VISIBLE_DEVICES", "value": "all"}
    team.member.api.post(f"teams/{space}/secrets/", json=secret).raise_for_status()
    by_prefix = {"prefix": "NVIDIA_", "configMapRef": {"name": "a"}}
    twice = {"name": "NVIDIA_VISIBLE_DEVICES", "value": "all", "vaLue": "void"}
    volume = {"name": "a", "ephemeral": {"volumeClaimTemplate": {"spec": {"volumeName": "b"}}}}
    spark, mpi = built(space, "sparkjob", serviceAccountName="default"), built(space, "mpijob")
    spark["spec"]["driver"]["template"] = {"spec": {"containers": []}}
    mpi |= {"apiVersion": "kubeflow.org/v1alpha1", "spec": {"gpus": 64, "template": {}}}
    growing = built(space, "kserve")
    growing["spec"]["predictor"]["maxReplicas"] = 5000
    node_port = SERVICES.manifest({"name": "a"}, spec={"type": "NodePort"})
    attempts = [
        ("host folders", job_with(space, {"volumes": [{"name": "a", "hostPath": {}}]})),
        ("unallocated cards", job_with(space, container={"envFrom": [by_prefix]})),
        ("unallocated", job_with(space, container={"envFrom": [{"secretRef": {"name": "cards"}}]})),
        ("only in case", job_with(space, container={"env": [twice]})),
        ("other hosts", job_with(space, container={"livenessProbe": {"httpGet": {"host": "a"}}})),
        ("chosen by name", job_with(space, {"volumes": [volume]})),
        ("resource claims", job_with(space, {"resourceClaims": [{"name": "a"}]})),
        ("NodePort", job_with(space), node_port),
        ("0 to 2,048", job_with(space, parallelism=5000)),
        ("0 to 2,048", job_with(space, parallelism=-1)),
        ("maxReplicas is 5,000", growing),
        ("128 GPUs", job_with(space, gpus=1000)),
        ("pod template for Spark", spark),
        ("spec.gpus", mpi),
        ("service account tokens", built(space, "rayjob", autoscaler={"enabled": True})),
    ]

    for message, *bodies in attempts:
        assert message in send(team.member, space, *bodies, dry=True).json().get("detail", "")


def test_tokens_and_unallocated_cards_are_withheld_whatever_the_manifest_says(team):
    job = job_with(team.namespace, {"serviceAccountName": ""})
    job["spec"]["template"]["metadata"] = {"annotations": {"gpu-fraction": "0.5"}}
    record = CONFIG_MAPS.manifest({"name": "b-tfjob", "labels": {"createdBy": "arena"}})

    [made] = send(team.member, team.namespace, job, record, dry=True).json()["manifests"]

    pod = made["spec"]["template"]["spec"]
    assert pod["automountServiceAccountToken"] is False
    assert pod["containers"][0]["env"] == [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"}]


JUNK = [None, "", "x", "1e999", -1, 10**30, 1.5, True, [], [None], ["x"], [[]], [{}], {}, {"a": []}]


@settings(max_examples=500, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_a_manifest_of_any_shape_is_planned_or_refused(team, data):
    type = data.draw(st.sampled_from(list(kinds.WITH_FORMS)))
    bodies = [built(team.namespace, type), *with_companions(team.namespace)[::2]]
    for _ in range(data.draw(st.integers(1, 2))):
        places = [(mapping, key) for mapping in mappings_in(bodies) for key in mapping]
        mapping, key = places[data.draw(st.integers(0, len(places) - 1))]
        mapping[key] = deepcopy(data.draw(st.sampled_from(JUNK)))

    try:
        plan = submit.plan(from_objects(bodies, team.namespace, "b"), team.member.user)
    except Refusal as refusal:
        assert str(refusal).endswith(".")  # noqa: PT017 - either outcome is right
    else:
        assert all(body["metadata"]["namespace"] == team.namespace for _, body in plan.draft[0])


def test_a_pasted_line_opens_the_filled_form(team, browse):
    page = browse(team.member, "/jobs/new/")
    page.get_by_role("link", name="Import YAML").click()
    box = page.get_by_label("Manifests, or an Arena command line")
    box.fill(LINE.replace("gpus=1", "gpus=$N"))
    expect(page.get_by_role("alert")).to_contain_text("Line 2: “$N” depends on your shell")
    box.fill(LINE)
    page.get_by_role("button", name="Open in the form").click()

    expect(page.get_by_label("Command", exact=True)).to_have_value("echo $gpus in $PWD")
    page.get_by_role("button", name="Submit").click()
    expect(page.locator(".log-text").first).to_have_text("1 in /root")


def test_an_uploaded_file_is_previewed_submitted_and_cloned(team, browse, tmp_path):
    file = tmp_path / "job.yaml"
    file.write_text(yaml.safe_dump_all(with_companions(team.namespace)))
    page = browse(team.member, "/jobs/import/")
    page.get_by_label("Or take them from files").set_input_files(file)
    expect(page.get_by_label("Preview")).to_contain_text("Job and ConfigMap and Service")
    page.get_by_role("button", name="Submit").click()
    expect(page.locator(".log-text").first).to_contain_text("hello")

    page.goto(f"/jobs/{team.member.find(team.namespace, 'train')['id']}/clone/")
    expect(page.get_by_label("Preview")).to_contain_text("train-r2-words")


def test_an_import_keeps_the_version_that_it_uses_but_not_one_that_another_job_trained(team):
    model = {"modelName": "bert", "modelVersion": "3"}
    service = built(team.namespace, "custom-serving", **model)
    training = batch_job(team.namespace, "train")
    training["metadata"]["labels"] = model

    for body, version in [(service, "3"), (training, None)]:
        made = send(team.member, team.namespace, body, dry=True).json()["manifests"][0]

        assert made["metadata"]["labels"].get("modelVersion") == version


def test_a_job_reads_no_config_map_of_someone_elses_job(team):
    team.submit(name="first", configFiles={"/etc/a": "hush"}, **NOWHERE)
    files = {"name": "first-files"}
    readers = [
        job_with(team.namespace, {"volumes": [{"name": "a", "configMap": files}]}),
        job_with(team.namespace, container={"envFrom": [{"configMapRef": files}]}),
    ]

    for body in readers:
        assert send(team.member, team.namespace, body, dry=True).status_code == 200
        for who in (team.teammate, team.lead):
            assert "someone else's job" in send(who, team.namespace, body).json()["detail"]
