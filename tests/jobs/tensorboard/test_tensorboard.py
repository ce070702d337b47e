import httpx
import pytest
from django.conf import settings
from playwright.sync_api import expect

from jobs.kinds.batch import JOBS
from jobs.kinds.tensorboard import DEPLOYMENTS
from launcher import programs
from tests.support.tensorboard import WRITE_A_CURVE, Visit, made_by_arena, shows_the_curve
from tests.support.waiting import eventually

# Takes TensorBoard's place: shows the log, and the headers that reached it.
STAND_IN = """
import http.server, pathlib, sys
class Page(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        log = "".join(each.read_text() for each in pathlib.Path(sys.argv[1]).glob("events*"))
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Encoding", "identity")
        self.send_header("Set-Cookie", "planted=1")
        self.send_header("Access-Control-Allow-Origin", "*")
        self.end_headers()
        self.wfile.write(f"<h1>{log}</h1><pre>{self.command} {self.path} {self.headers}".encode())
    do_POST = do_GET
http.server.ThreadingHTTPServer(("", 6006), Page).serve_forever()
"""


@pytest.fixture(scope="module", autouse=True)
def _fetched():
    """Or the first pod would wait for the download."""
    programs.find("tensorboard")


def drafted(team, **spec):
    spec = {"type": "job", "name": "train", "image": "python:3", "useTensorboard": True, **spec}
    body = {"command": "true", "namespace": team.namespace, **spec}
    return team.member.api.post("jobs/?dryRun=true", json=body)


@pytest.fixture
def job(team, kube):
    """Our own manifest, with only TensorBoard's command changed."""
    command = "echo loss fell > /training_logs/events; sleep 600"
    [body] = drafted(team, command=command).json()["manifests"]
    [sidecar] = body["spec"]["template"]["spec"]["initContainers"]
    sidecar["command"] = ["python", "-c", STAND_IN, sidecar["command"][-1]]
    kube.create(JOBS, body)
    return team.member.wait_for(team.member.find(team.namespace, "train"), status="RUNNING")


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_it_opens_from_the_job_page_and_shares_no_cookies(team, job, browse, host):
    port = httpx.URL(team.viewer.url).port
    page, home = browse(path="/health"), f"http://{host}:{port}"
    session = {"name": settings.SESSION_COOKIE_NAME, "value": team.viewer.session_key}
    page.context.add_cookies([{**session, "url": home}])
    warm = Visit(team.viewer, job)
    warm.enter()
    eventually(lambda: "loss fell" in warm.ask("/").text)
    page.goto(f"{home}/jobs/{job['id']}/")

    with page.expect_popup() as opened:
        page.get_by_role("link", name="Open TensorBoard").click()

    board = opened.value
    expect(board.get_by_role("heading")).to_have_text("loss fell")
    assert board.url == f"http://tb-{job['id'].replace('-', '')}.localhost:{port}/"
    assert "cookie" not in board.locator("pre").inner_text().lower()
    assert board.evaluate("[document.cookie, opener]") == ["", None]
    board.evaluate("document.cookie = 'planted=1; domain=localhost'")
    assert "planted" not in [cookie["name"] for cookie in page.context.cookies()]
    fetch = "url => fetch(url, {mode: 'no-cors'}).then(() => 'sent', () => 'blocked')"
    assert board.evaluate(fetch, f"{home}/health") == "blocked"


def test_a_ticket_works_once_and_access_is_checked_as_it_is_used(team, job):
    visit = Visit(team.viewer, job)
    other = Visit(team.member, team.submit(gpuCount=100))
    assert visit.ask("/").status_code == 403
    assert other.ask(visit.ticket.raw_path.decode()).status_code == 403

    assert [visit.enter().status_code for _ in range(2)] == [302, 403]
    eventually(lambda: visit.ask("/").status_code == 200)
    assert other.ask("/", Cookie=visit.cookie).status_code == 403

    seen = visit.ask("/api/v1/jobs/?tag=a%2Fb", "POST", **{"Impersonate-User": "someone"})
    assert "POST /api/v1/jobs/?tag=a%2Fb" in seen.text
    assert "someone" not in seen.text
    assert not {"set-cookie", "access-control-allow-origin"} & set(seen.headers)
    assert "GET /../log" in visit.ask("/%2e%2e/log").text
    assert visit.ask("/", "POST", Origin=team.viewer.url).status_code == 403

    team.row.memberships.filter(user=team.viewer.user).delete()
    assert visit.ask("/").status_code == 403


def test_its_pages_cannot_use_the_dashboards_forms_or_sockets(team):
    job = team.submit(gpuCount=100)
    origin = f"http://{Visit(team.lead, job).ticket.netloc.decode()}"

    stop = team.lead.web.post(f"/jobs/{job['id']}/stop/", headers={"Origin": origin})

    assert stop.status_code == 403
    with pytest.raises(Exception, match="403"):
        team.lead.socket("/ws/", origin=origin)


def test_the_real_program_shows_the_chiefs_curve(team, browse):
    command = f'[ "$RANK" != 0 ] || python -c "{WRITE_A_CURVE}"; sleep 600'
    job = team.submit(image="tensorboard", workers=2, useTensorboard=True, command=command)

    shows_the_curve(browse(team.viewer, f"/jobs/{job['id']}/"))


def test_one_that_does_not_listen_says_where_to_look_and_tries_again(team, kube):
    [body] = drafted(team, command="sleep 600").json()["manifests"]
    body["spec"]["template"]["spec"]["initContainers"][0]["command"] = ["sleep", "600"]
    kube.create(JOBS, body)
    job = team.member.wait_for(team.member.find(team.namespace, "train"), status="RUNNING")
    visit = Visit(team.viewer, job)
    visit.enter()

    reply = visit.ask("/")

    assert (reply.status_code, reply.headers["Refresh"]) == (503, "2")
    assert "the log of the container “tensorboard” says why" in reply.text


def test_a_sidecar_never_keeps_a_job_from_finishing(team):
    job = team.submit(useTensorboard=True, command="echo 1 > /training_logs/events")

    team.member.wait_for(job, status="SUCCEEDED")

    assert "It ended with the job" in team.member.web.get(f"/jobs/{job['id']}/").text


def test_logs_on_a_claim_get_a_pod_of_their_own_which_counts_in_the_quota(team, kube):
    on_claim = {"dataset": {"results": "/out"}, "trainingLogdir": "/out/tb", "cpu": "1"}
    job = team.submit(name="train", useTensorboard=True, **on_claim)

    pod = kube.get(DEPLOYMENTS, team.namespace, "train-tensorboard")["spec"]["template"]["spec"]
    assert [each["persistentVolumeClaim"]["claimName"] for each in pod["volumes"]] == ["results"]
    eventually(lambda: "Not running yet" in team.member.web.get(f"/jobs/{job['id']}/").text)

    team.member.api.delete(f"jobs/{job['id']}/").raise_for_status()
    assert kube.json("GET", DEPLOYMENTS.path(team.namespace))["items"] == []
    team.admin.api.patch(f"teams/{team.namespace}/", json={"quota": {"cpu": 1}}).raise_for_status()
    assert "could never start" in drafted(team, **on_claim).text
    assert drafted(team, **on_claim | {"cpu": "0.5"}).status_code == 200


def test_one_that_arena_made_opens_the_same_way(team, kube):
    job = made_by_arena(team, kube, ["python", "-c", STAND_IN, "/tmp"])

    visit = Visit(team.viewer, job)
    visit.enter()

    eventually(lambda: "GET /data/runs" in visit.ask("/data/runs").text)
