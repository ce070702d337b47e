import pytest

from cluster.errors import Forbidden
from cluster.models import Pod
from cluster.resources import NODES, PODS
from nodes import actions, fleet
from tests.nodes.test_nvidia_smi import OUTPUT
from tests.support.gpus import GPU, described, pod
from tests.support.html import text_of, texts_of
from tests.support.people import unique
from tests.support.waiting import eventually


def is_cordoned(kube, name):
    return kube.get(NODES, "", name)["spec"].get("unschedulable", False)


def staying(kube, namespace):
    pods = kube.json("GET", PODS.path(namespace))["items"]
    return {
        each["metadata"]["name"] for each in pods if "deletionTimestamp" not in each["metadata"]
    }


def test_only_site_admins_change_a_node(kube, team, add_node):
    name = add_node({GPU: 2}, labels=described(2))
    lead = team.lead

    answers = [
        *(
            lead.web.post(f"/nodes/{name}/{verb}/")
            for verb in ("cordon", "uncordon", "drain", "topology", "topology/remove")
        ),
        *(lead.api.post(f"nodes/{name}/{verb}/") for verb in ("cordon", "uncordon", "drain")),
        lead.web.get(f"/nodes/{name}/drain/"),
        lead.api.get(f"nodes/{name}/drain/"),
        lead.api.put(f"nodes/{name}/topology/", json={"text": OUTPUT}),
        lead.api.delete(f"nodes/{name}/topology/"),
    ]

    assert {answer.status_code for answer in answers} == {403}
    assert not is_cordoned(kube, name)
    assert "Cordon" not in lead.web.get(f"/nodes/{name}/").text


def test_read_only_mode_refuses_every_action(kube, team, add_node, monkeypatch):
    node = fleet.get_node(add_node({GPU: 2}, labels=described(2)))
    with monkeypatch.context() as patched:
        patched.setattr(kube, "read_only", True)

        for action in (actions.cordon, actions.uncordon, actions.drain, actions.remove_topology):
            with pytest.raises(Forbidden):
                action(node, team.admin.user)
        with pytest.raises(Forbidden):
            actions.set_topology(node, team.admin.user, OUTPUT, for_all_alike=False)


def test_a_cordoned_node_has_nothing_free(team, add_node, node_once):
    name = add_node({GPU: 2})

    team.admin.api.post(f"nodes/{name}/cordon/").raise_for_status()
    node_once(name, status="Ready,SchedulingDisabled", freeGPUs=0)
    team.admin.api.post(f"nodes/{name}/uncordon/").raise_for_status()
    node_once(name, status="Ready", freeGPUs=2)


def test_a_drain_spares_what_is_protected_static_or_was_not_previewed(kube, team, add_node, apply):
    name = add_node({GPU: 8})
    here = {"namespace": team.namespace, "on": name}
    running = {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}
    apply(pod("plain", {GPU: 1}, **here))
    apply(pod("guarded", {GPU: 1}, labels={"app": "guarded"}, **here) | running)
    apply(pod("static", {}, {"kubernetes.io/config.mirror": "x"}, **here))
    budget = {"minAvailable": 1, "selector": {"matchLabels": {"app": "guarded"}}}
    metadata = {"name": "guard", "namespace": team.namespace}
    apply(
        {
            "apiVersion": "policy/v1",
            "kind": "PodDisruptionBudget",
            "metadata": metadata,
            "spec": budget,
        }
    )
    address = f"/nodes/{name}/drain/"
    eventually(lambda: len(team.admin.api.get(address[1:]).json()["pods"]) == 2)
    previewed = [each["uid"] for each in team.admin.api.get(address[1:]).json()["pods"]]
    apply(pod("late", {GPU: 1}, **here))

    page = team.admin.web.post(address, data={"uid": previewed})

    assert is_cordoned(kube, name)
    assert staying(kube, team.namespace) == {"guarded", "static", "late"}
    causes = sorted(texts_of(page, "td .trouble"))
    assert causes[0] == "It arrived after the preview."
    assert "disruption budget" in causes[1]


def test_a_drain_saves_the_logs_of_the_jobs_that_it_hits(kube, team):
    job = team.submit(gpuCount=1, command="echo last words; exec sleep 600")
    [instance] = team.member.wait_for(job, status="RUNNING")["instances"]
    logs = f"jobs/{job['id']}/logs/"
    eventually(lambda: "last words" in team.member.api.get(logs).text)

    try:
        drained = team.admin.api.post(f"nodes/{instance['node']}/drain/").json()["pods"]
        kube.json("DELETE", PODS.path(team.namespace), body={"gracePeriodSeconds": 0})
    finally:
        team.admin.api.post(f"nodes/{instance['node']}/uncordon/").raise_for_status()

    assert (job["id"], "") in [(each["jobId"], each["refusal"]) for each in drained]
    eventually(lambda: not Pod.objects.present().filter(name=instance["name"]).exists())
    assert "last words" in team.member.api.get(logs).text


def test_an_upload_for_all_alike_covers_later_nodes_and_yields_to_a_nodes_own(
    team, add_node, node_once
):
    labels = described(2, f"Model-{unique()}")
    first, unlike = add_node({GPU: 2}, labels=labels), add_node({GPU: 2}, labels=described(2))

    def link(name):
        return (node_once(name)["gpuTopology"] or {"linkMatrix": [[None] * 2]})["linkMatrix"][0][1]

    upload = {"file": ("topo.txt", OUTPUT.encode("utf-8-sig"))}
    team.admin.web.post(f"/nodes/{first}/topology/", data={"subject": "alike"}, files=upload)
    later = add_node({GPU: 2}, labels=labels)
    team.admin.api.put(f"nodes/{first}/topology/", json={"text": OUTPUT.replace("NV4", "PHB")})
    assert [link(name) for name in (first, later, unlike)] == ["PHB", "NV4", None]

    team.admin.api.delete(f"nodes/{first}/topology/")
    assert link(first) == "NV4"


def test_a_matrix_of_another_size_is_refused_and_kept_in_the_form(team):
    page = team.admin.web.post("/nodes/l4-01/topology/", data={"text": OUTPUT})

    assert page.status_code == 400
    assert "describes 2 cards, and l4-01 has 4" in text_of(page, "#text-error")
    assert "NIC0: mlx5_0" in text_of(page, "textarea")
