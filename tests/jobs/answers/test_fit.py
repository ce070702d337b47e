import json

import pytest
from playwright.sync_api import expect

from cluster.resources import NODES, PODS
from jobs.kinds.pytorch import PYTORCH_JOBS
from tests.support import fit_trials, gpus
from tests.support.crds import installed, minimal_crd
from tests.support.gpus import GPU
from tests.support.objects import batch_job
from tests.support.quotas import set_quota
from tests.support.waiting import eventually

L4 = {"gpuModel": "NVIDIA-L4"}
APART = {"example.com/pool": "apart"}


def fit_of(team, **spec):
    job = {"type": "job", "name": "new", "image": "python:3", "command": "true", **spec}
    reply = team.member.api.post("jobs/?dryRun=true", json={**job, "namespace": team.namespace})
    return reply.raise_for_status().json()["fit"]


@pytest.fixture
def add_node(team, kube):
    """Adds the one node that `APART` selects, with some of its GPUs held."""

    def add(units=8, held=0, **more):
        kube.create(NODES, gpus.node({GPU: str(units)}, labels=APART, name="apart", **more))
        kube.create(PODS, gpus.pod("held", {GPU: held}, None, team.namespace, "apart"))
        eventually(lambda: team.admin.api.get("nodes/apart/").is_success)
        eventually(
            lambda: team.admin.api.get("nodes/apart/").json()["units"][0]["allocated"] == held
        )

    yield add
    kube.json("DELETE", NODES.path("", "apart"))
    eventually(lambda: team.admin.api.get("nodes/apart/").status_code == 404)


def test_verdicts_agree_with_the_real_scheduler(team, kube):
    api, namespace = team.admin.api, team.namespace
    with installed(kube, minimal_crd(PYTORCH_JOBS)):
        single = fit_trials.run(api, kube, namespace, range(12), is_single=True)
        several = fit_trials.run(api, kube, namespace, range(300, 308), is_single=False)

    assert {each.is_placed for each in single} == {True, False}
    assert [each for each in single if not each.agrees] == []
    assert [e for e in several if not e.agrees and e.fit["verdict"] != "unsure"] == []


def test_a_dry_run_says_where_a_job_starts_or_why_it_cannot(team):
    assert eventually(lambda: fit_of(team, gpuCount=4, **L4)["nodes"]) == ["l4-01"]
    for spec, cause, words in [
        ({"gpuCount": 16}, "too-large", "16 GPUs on one node, and the largest node has 8 GPUs"),
        ({"gpuCount": 4, "workers": 2, **L4}, "too-many", "Its 2 pods cannot all run at once"),
        ({"nodeSelectors": {"pool": "x"}}, "selector", "No node has pool=x."),
        ({"devices": {"amd.com/gpu": 1}}, "not-offered", "No node offers amd.com/gpu."),
        ({"cpu": "4000"}, "too-large", "4,000 cores"),
    ]:
        fit = fit_of(team, **spec)
        assert (fit["verdict"], fit["cause"]) == ("never", cause)
        assert words in fit["summary"]
    assert fit_of(team, dataset={"nope": "/data"})["cause"] == "missing-claim"


def test_quota_is_weighed_and_an_alternative_keeps_within_it(team):
    set_quota(team, gpus=4)
    team.submit(gpuCount=3, nodeSelectors={"pool": "absent"})

    fit = fit_of(team, gpuCount=1, workers=2)

    assert (fit["verdict"], fit["cause"]) == ("waits", "quota")
    assert [each["changes"] for each in fit["alternatives"]] == [{"workers": 1, "gpuCount": 1}]


def test_what_is_not_weighed_makes_it_unsure(team):
    apart = {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "zone"}]}
    for rule, words in [
        ({"affinity": {"podAntiAffinity": apart}}, "affinity between pods"),
        ({"topologySpreadConstraints": [{"whenUnsatisfiable": "DoNotSchedule"}]}, "spread"),
        ({"schedulerName": "volcano"}, "volcano"),
    ]:
        job = batch_job(team.namespace, "new")
        job["spec"]["template"]["spec"] |= rule
        reply = team.admin.api.post("jobs/import/?dryRun=true", json={"text": json.dumps(job)})
        assert reply.json()["fit"]["verdict"] == "unsure"
        assert words in reply.json()["fit"]["summary"]


def test_a_rule_of_the_wrong_shape_is_refused_in_words(team):
    job = batch_job(team.namespace, "new")
    job["spec"]["template"]["spec"]["topologySpreadConstraints"] = ["zone"]

    reply = team.member.api.post("jobs/import/?dryRun=true", json={"text": json.dumps(job)})

    assert reply.status_code == 400
    assert "malformed" in reply.text


def test_an_alternative_is_applied_with_one_click(team, browse):
    page = browse(team.member, "/jobs/new/?name=wide&image=python:3&command=true&gpuCount=16")
    expect(page.locator("#fit")).to_contain_text("It cannot run")
    expect(page.get_by_role("button", name="Submit")).to_be_enabled()

    page.get_by_role("button", name="2 workers of 8 GPUs").click()

    expect(page.locator("#fit")).to_contain_text("It starts now")
    expect(page.get_by_label("Workers", exact=True)).to_have_value("2")


@pytest.mark.parametrize(
    "key", ["node.cloudprovider.kubernetes.io/shutdown", "ToBeDeletedByClusterAutoscaler"]
)
def test_a_taint_that_comes_and_goes_with_a_node_is_not_for_ever(team, add_node, key):
    add_node(taints=[{"key": key, "effect": "NoSchedule"}])

    fit = fit_of(team, gpuCount=1, nodeSelectors=APART)

    assert (fit["verdict"], fit["cause"]) == ("waits", "nodes-closed")


def test_all_the_roles_of_a_job_decide_whether_it_can_ever_fit(team, kube, add_node):
    add_node(held=1)

    def cause_with(master, worker, selector=APART):
        roles = {}
        for role, cards, labels in [("Master", master, APART), ("Worker", worker, selector)]:
            pod = gpus.pod("", {GPU: cards, "cpu": len(roles) + 1}, on="")["spec"]
            roles[role] = {"replicas": 1, "template": {"spec": pod | {"nodeSelector": labels}}}
            pod["containers"][0]["name"] = "pytorch"
        job = PYTORCH_JOBS.manifest({"name": "new"}, spec={"pytorchReplicaSpecs": roles})
        body = {"namespace": team.namespace, "text": json.dumps(job)}
        fit = team.admin.api.post("jobs/import/?dryRun=true", json=body).json()["fit"]
        return fit["verdict"], fit["cause"]

    with installed(kube, minimal_crd(PYTORCH_JOBS)):
        assert cause_with(4, 4) == ("waits", "busy")
        assert cause_with(8, 8) == cause_with(8, 1) == ("never", "too-many")
        assert cause_with(8, 1, {"pool": "absent"}) == ("never", "selector")


def test_busy_nodes_that_admission_may_open_are_not_closed_for_ever(team, add_node):
    add_node(held=8, taints=[{"key": GPU, "value": "present", "effect": "NoSchedule"}])

    def verdict(pods):
        job = batch_job(team.namespace, "new", gpus=8, parallelism=pods)
        job["spec"]["template"]["spec"]["nodeSelector"] = APART
        reply = team.admin.api.post("jobs/import/?dryRun=true", json={"text": json.dumps(job)})
        return reply.json()["fit"]["verdict"], reply.json()["fit"]["cause"]

    assert [verdict(1), verdict(2)] == [("unsure", ""), ("never", "too-many")]


def test_a_spare_slot_of_hami_is_not_taken_for_a_free_card(team, add_node):
    register = json.dumps([{"id": "GPU-a", "count": 10, "devmem": 1000, "health": True}])
    add_node(units=10, annotations={"hami.io/node-nvidia-register": register})

    assert fit_of(team, gpuCount=2, nodeSelectors=APART)["verdict"] == "unsure"
    assert fit_of(team, nodeSelectors=APART)["verdict"] == "starts"


def test_an_elastic_job_can_run_some_day_if_its_fewest_workers_fit(team, add_node):
    add_node(held=8)
    elastic = {"type": "pytorchjob", "workers": 4, "gpuCount": 4, "nodeSelectors": APART}

    assert fit_of(team, minWorkers=2, **elastic)["verdict"] == "unsure"
    assert fit_of(team, minWorkers=3, **elastic)["verdict"] == "never"
