import httpx
from playwright.sync_api import expect

from cluster.resources import PODS
from jobs.kinds.batch import JOBS
from tests.support.objects import batch_job
from tests.support.waiting import eventually

WRITE_A_CURVE = (
    "from tensorboard.summary import Writer; w = Writer('/training_logs'); "
    "[w.add_scalar('training_loss', 1 / step, step) for step in range(1, 50)]; w.close()"
)
ARENAS_POD = "train-tensorboard-1"


def made_by_arena(team, kube, command):
    """A job whose TensorBoard, which runs `command`, is a pod tied to it by Arena's labels."""
    labels = {"app": "tfjob", "release": "train"}
    kube.create(JOBS, batch_job(team.namespace, "train", metadata={"labels": labels}))
    container = {"name": "tensorboard", "image": "python:3", "command": command}
    metadata = {"name": ARENAS_POD, "namespace": team.namespace}
    metadata["labels"] = {**labels, "role": "tensorboard"}
    kube.create(PODS, PODS.manifest(metadata, spec={"containers": [container]}))
    return team.viewer.find(team.namespace, "train")


class Visit:
    """A client at a job's own host name."""

    def __init__(self, who, job):
        self.address, self.cookie = who.url, ""
        self.ticket = httpx.URL(who.web.get(f"/jobs/{job['id']}/tensorboard/").headers["Location"])

    def enter(self):
        response = self.ask(self.ticket.raw_path.decode())
        self.cookie = response.headers.get("Set-Cookie", self.cookie).partition(";")[0]
        return response

    def ask(self, path, method="GET", **headers):
        headers = {"Host": self.ticket.netloc.decode(), "Cookie": self.cookie, **headers}
        return httpx.request(method, self.address + path, headers=headers, verify=False, timeout=60)


def shows_the_curve(job_page):
    with job_page.expect_popup(timeout=90_000) as opened:
        job_page.get_by_role("link", name="Open TensorBoard").click(timeout=90_000)
    board = opened.value
    runs = "fetch('/data/runs').then(reply => reply.json()).then(runs => runs.length, () => 0)"
    expect(board).to_have_title("TensorBoard", timeout=90_000)
    eventually(lambda: board.evaluate(runs))
    board.reload(timeout=90_000)
    expect(board.locator("scalar-card")).to_contain_text("training_loss", timeout=90_000)
    expect(board.locator("scalar-card")).to_contain_text("0.0204")
