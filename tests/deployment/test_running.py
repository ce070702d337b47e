"""The installed chart, as its admin sees it."""

import json
import re

import httpx
import pytest

from cluster.resources import PODS
from jobs.models import Definition
from launcher import loopback
from launcher.supervisor import Supervisor
from sandbox.prometheus import Prometheus
from tests.deployment.installation import METRICS_TOKEN
from tests.deployment.kubelet import CHECKOUT
from tests.deployment.reused import REUSED
from tests.support.waiting import eventually

pytestmark = pytest.mark.tier("deployment")


def scrape(port, token=METRICS_TOKEN):
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.get(f"http://localhost:{port}/metrics", headers=headers, timeout=30)


def values_of(name, port):
    found = re.findall(rf'^gpudeck_{name}{{\w+="(.*)"}} (.*)', scrape(port).text, re.M)
    return {label: float(value) for label, value in found}


def test_every_container_passes_its_probes_unprivileged_and_read_only(stack):
    for each in stack.everything:
        for probe in each.spec.keys() & {"startupProbe", "livenessProbe", "readinessProbe"}:
            eventually(lambda: each.passes(probe, stack.ports.get(each)))  # noqa: B023

    assert stack.webs[0].exec("id", "-u").stdout == "10001\n"
    assert "Read-only" in stack.webs[0].exec("touch", "/new").stderr


def test_logs_are_json_lines(stack):
    lines = [json.loads(line) for each in stack.everything for line in each.log.splitlines()]

    assert {"time", "level", "logger", "message"} <= lines[0].keys()


def test_the_first_admin_gets_in_by_a_link_that_works_once(stack, visitor):
    link = stack.webs[0].exec("gpudeck", "admin_link").stdout.strip()
    first, second = visitor(), visitor()

    first.get(link, follow_redirects=True)

    assert first.get("/users/").status_code == 200
    assert second.get(link).status_code == 403


def test_each_web_process_reports_the_whole_deployment(stack, team):
    for _ in range(3):
        team.member.socket("/ws/")

    def check():
        for port in stack.ports.values():
            sockets = values_of("sockets", port)
            assert (len(sockets), sum(sockets.values())) == (2, 3)
            active = {"web": 2, "worker": 2, "watcher": 1, "beat": 1}
            assert values_of("active_processes", port) == active
            assert values_of("mirror_current", port)["pods"] == 1
            assert 0 <= values_of("mirror_lag_seconds", port)["pods"] < 60
        return True

    eventually(check, 60)


def test_metrics_need_their_token_or_an_admin_and_prometheus_can_read_them(stack, team, tmp_path):
    assert team.lead.web.get("/metrics").status_code == 403
    assert team.admin.web.get("/metrics").status_code == 200
    port = stack.ports[stack.webs[0]]
    assert scrape(port, "guess").status_code == 401

    with Supervisor() as supervisor:
        target = f"{loopback.HOST}:{port}"
        server = Prometheus(supervisor, tmp_path, target, bearer_token=METRICS_TOKEN)
        server.launch()
        server.wait()
        query = f"{server.url}/api/v1/query?query=gpudeck_queued_tasks"

        assert eventually(lambda: httpx.get(query).json()["data"]["result"], 60)


def test_a_nul_from_the_cluster_keeps_nothing_out_of_the_mirror(kube, team):
    job = team.submit(nodeSelectors={"takes": "none"})
    [pod] = eventually(lambda: kube.json("GET", PODS.path(team.namespace))["items"])
    event = {
        "metadata": {"name": "odd"},
        "involvedObject": {"kind": "Pod", "namespace": team.namespace}
        | {key: pod["metadata"][key] for key in ("name", "uid")},
        "reason": "Odd",
        "message": "before\0after",
    }

    kube.json("POST", f"/api/v1/namespaces/{team.namespace}/events", body=event)

    eventually(lambda: "before\ufffdafter" in team.member.web.get(f"/jobs/{job['id']}/").text)


def test_a_jobs_variables_keep_their_order(team):
    envs = {"ZEBRA_FIRST": "1", "A": "2"}

    job = team.submit(envs=envs)

    assert list(Definition.objects.get(pk=job["id"]).spec["envs"]) == list(envs)


def test_every_reused_test_still_exists():
    for entry in REUSED:
        file, _, name = entry.partition("::")
        assert f"def {name}" in (CHECKOUT / file).read_text()
