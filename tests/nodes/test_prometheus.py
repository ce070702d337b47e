import json
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, urlsplit

import pytest
from django.db import transaction
from kubernetes.client import Configuration

from cluster import prometheus
from cluster.errors import ClusterError
from cluster.gateway import Kubernetes
from cluster.notices import Notices
from cluster.prometheus import Direct, equals, one_of
from cluster.resources import SERVICES
from nodes import fleet
from nodes.metrics import charts
from nodes.metrics.catalog import Labels, selector
from nodes.metrics.poll import poll
from nodes.metrics.ranges import moments
from nodes.metrics.readings import read_cards
from nodes.panels import FleetQuery, fleet_panels
from sandbox.credentials import Credentials
from tests.support.exporter import serving
from tests.support.gpus import GPU
from tests.support.html import text_of
from tests.support.people import unique
from tests.support.waiting import eventually

EMPTY = (200, "application/json", b'{"status": "success", "data": {"result": []}}')


def test_a_token_and_extra_headers_are_sent():
    seen = []
    with serving(lambda request: seen.append(request) or EMPTY) as address:
        Direct(f"http://{address}/prefix/", "t0ken", headers={"X-Scope-OrgID": "a"}).query(
            "up", Labels
        )

    [request] = seen
    assert request.path == "/prefix/api/v1/query"
    assert (request.headers["Authorization"], request.headers["X-Scope-OrgID"]) == (
        "Bearer t0ken",
        "a",
    )


@pytest.mark.parametrize("odd", ["NaN", "+Inf", "-Inf"])
def test_one_value_that_is_no_number_costs_no_other_reading(odd):
    series = [
        {"metric": {"__name__": "DCGM_FI_DEV_GPU_UTIL", "gpu": str(card)}, "value": [1.5, value]}
        for card, value in enumerate([odd, "80"])
    ]
    body = json.dumps({"status": "success", "data": {"result": series}}).encode()
    with serving(lambda _: (200, "application/json", body)) as address:
        found = Direct(f"http://{address}").query("up", Labels).data.result

    cards = read_cards((each.metric, each.value[1]) for each in found)

    assert [card.utilization for card in cards] == [None, 80]


def test_a_private_authority_is_trusted_only_when_named(tmp_path):
    credentials = Credentials.of(tmp_path)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(credentials.certificate, credentials.key)

    with serving(lambda _: EMPTY, tls) as address:
        assert Direct(f"https://{address}", ca_file=credentials.certificate).query("up", Labels)
        with pytest.raises(ClusterError, match="certificate"):
            Direct(f"https://{address}").query("up", Labels)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((502, "text/html", b"<h1>Bad</h1>"), "answered 502"),
        ((200, "text/html", b"<h1>Sign in</h1>"), "not that of a Prometheus"),
        ((422, "application/json", b'{"status": "error", "error": "too many"}'), "too many"),
        ((403, "application/json", b'{"message": "Token expired"}'), "403: Token expired"),
        ((429, "text/plain", b"Slow down", ("Retry-After", "3600")), "429: Slow down"),
    ],
)
def test_a_failure_names_its_cause_but_not_the_password(answer, cause):
    with serving(lambda _: answer) as address, pytest.raises(ClusterError, match=cause) as raised:
        Direct(f"http://me:hunter2@{address}").query("up", Labels)

    assert "hunter2" not in str(raised.value)


def test_a_failure_names_its_cause_through_the_api_server_too(monkeypatch):
    answer = (422, "application/json", b'{"status": "error", "error": "too many samples"}')
    with serving(lambda _: answer) as address:
        cluster = Kubernetes(Configuration(f"http://{address}"))
        monkeypatch.setattr(prometheus, "kubernetes", lambda: cluster)
        with pytest.raises(ClusterError, match="too many samples"):
            prometheus.Proxied("/services/prom:9090/proxy").query("up", Labels)


@pytest.mark.parametrize("span", [0.5, 7, *charts.RANGES.values()])
def test_a_chart_asks_for_multiples_of_its_step_as_caching_servers_answer_no_other_times(span):
    end = 1_800_000_007.3

    times = charts.steps(end - span, end)

    assert times.start % times.step == 0
    assert end - times.step < times[-1] <= end
    assert abs(end - span - times.start) < times.step


@pytest.mark.parametrize("text", ['l4-01"} or {a=~".*', ".*", "l4.01", "l4-01|x", "\\", "é\n😀"])
def test_text_stays_text_in_promql(stack, text):
    def found(matcher):
        return (
            prometheus.prometheus()
            .query(selector(["DCGM_FI_DEV_GPU_UTIL"], matcher), Labels)
            .data.result
        )

    assert eventually(lambda: found(one_of("Hostname", ["l4-01", text])))
    assert found(one_of("Hostname", [text])) == found(equals("Hostname", text)) == []


def test_a_service_is_found_by_its_labels(team, apply):
    assert prometheus.find_service() == ""
    labels = {"kubernetes.io/service-name": "prometheus-server"}
    ports = [{"name": "a", "port": 8080}, {"name": "web", "port": 9090}]
    metadata = {"name": "prom", "namespace": team.namespace, "labels": labels}
    apply(SERVICES.manifest(metadata, spec={"ports": ports}))
    apply({"apiVersion": "v1", "kind": "Endpoints", "metadata": metadata})

    root = prometheus.find_service()

    assert root == f"/api/v1/namespaces/{team.namespace}/services/prom:9090/proxy"
    with pytest.raises(ClusterError, match="no endpoints available"):
        prometheus.Proxied(root).query("up", Labels)


def test_a_job_cannot_pose_as_prometheus(team, kube):
    team.submit(type="pytorchjob", workers=2, labels={"operated-prometheus": "true"})
    query = {"labelSelector": "operated-prometheus=true"}
    eventually(lambda: kube.json("GET", SERVICES.path(team.namespace), query=query)["items"])

    assert prometheus.find_service() == ""


def test_a_query_passes_through_the_api_server_unchanged_and_needs_no_write(monkeypatch):
    seen, promql = [], selector(["up"], one_of("pod", ["a+b&c=%20 é"]))
    with serving(lambda request: seen.append(request) or EMPTY) as address:
        cluster = Kubernetes(Configuration(f"http://{address}"), read_only=True)
        monkeypatch.setattr(prometheus, "kubernetes", lambda: cluster)
        prometheus.Proxied("/services/prom:9090/proxy").query(promql, Labels)

    sent = urlsplit(seen[0].path)
    assert sent.path == "/services/prom:9090/proxy/api/v1/query"
    assert parse_qs(sent.query) == {"query": [promql]}


@pytest.mark.parametrize(
    ("is_configured", "notice"),
    [(True, "GPU readings are out of date"), (False, "No Prometheus was found")],
)
def test_without_prometheus_pages_say_so_and_show_allocation(team, settings, is_configured, notice):
    panels = [Notices(with_details=False), *fleet_panels(team.viewer.user, FleetQuery()).values()]
    with serving(lambda _: (503, "text/plain", b"")) as address, transaction.atomic():
        settings.PROMETHEUS_URL = f"http://{address}" if is_configured else ""
        poll()
        page = "".join(panel.__html__() for panel in panels)
        transaction.set_rollback(True)  # the stack's own poll goes on undisturbed

    assert notice in page
    assert text_of(page, "#node-l4-01 td:nth-child(6)") == "4"


def test_many_viewers_of_a_chart_cost_as_much_as_one(add_node, settings):
    lonely, node = (fleet.get_node(add_node({GPU: 2})) for _ in range(2))
    seen = []
    with serving(lambda request: seen.append(request) or EMPTY) as address:
        settings.PROMETHEUS_URL = f"http://{address}"
        charts.of_node(lonely, charts.ChartQuery())
        for_one = len(seen)
        with ThreadPoolExecutor(20) as viewers:
            answers = list(viewers.map(charts.of_node, [node] * 100, [charts.ChartQuery()] * 100))

    assert len(seen) - for_one == for_one > 0
    assert {answer.note for answer in answers} == {"No readings in this range."}


def test_charts_that_hang_take_only_some_of_the_threads(stack):
    all_waiting, may_end = threading.Barrier(charts.MOST_WAITING + 1), threading.Event()

    def hang():
        all_waiting.wait()
        may_end.wait()
        return charts.Charts()

    def view(draw):
        return charts.shared(unique(), charts.ChartQuery(), draw)

    with ThreadPoolExecutor(charts.MOST_WAITING) as viewers:
        viewers.map(view, [hang] * charts.MOST_WAITING)
        all_waiting.wait()
        try:
            with pytest.raises(ClusterError, match="Too many charts"):
                view(charts.Charts)
        finally:
            may_end.set()

    assert view(lambda: charts.Charts(note="Drawn.")).note == "Drawn."


@pytest.mark.parametrize("span", ["15m", "30d"])
def test_a_short_history_shows_in_any_range(team, span):
    def lines(path):
        found = team.viewer.api.get(f"{path}/charts/?range={span}").json()["charts"]
        return [line["label"] for chart in found[:1] for line in chart["lines"]]

    eventually(lambda: lines("fleet") == ["Mean of all cards"])
    eventually(lambda: lines("nodes/l4-01") == ["GPU 0", "GPU 1", "GPU 2", "GPU 3"])


def test_a_long_step_has_each_metrics_mean(stack):
    ahead = int(time.time()) + 60  # so that the step's samples are not all before the first scrape

    def means():
        samples = moments([equals("Hostname", "a10-01")], range(ahead, ahead + 1, 80))
        return read_cards(samples.get(ahead, []))

    assert [(card.utilization, card.temperature) for card in eventually(means)[2:]] == [(0, 31)] * 2


def test_a_jobs_chart_has_a_line_per_card_and_none_of_a_later_job_on_them(team):
    def lines(job):
        found = team.member.api.get(f"jobs/{job['id']}/charts/").json()["charts"]
        return [line["values"] for chart in found[:1] for line in chart["lines"]]

    job = team.submit(gpuCount=2, command="echo 40 > /tmp/gpu-utilization; sleep 600")
    eventually(lambda: [values[-1] for values in lines(job)] == [40, 40])
    team.member.api.post(f"jobs/{job['id']}/stop/").raise_for_status()
    later = team.submit(gpuCount=2, command="echo 95 > /tmp/gpu-utilization; sleep 600")
    eventually(lambda: [values[-1] for values in lines(later)] == [95, 95])

    assert [40 in values and 95 not in values for values in lines(job)] == [True, True]
