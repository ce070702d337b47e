import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from unittest.mock import ANY

import pytest
import yaml
from django.utils import timezone

from cluster.resources import SERVICES
from jobs import submit
from jobs.kinds import parse_spec
from jobs.kinds.batch import JOBS
from jobs.models import Job
from tests.support.html import text_of
from tests.support.objects import names_in
from tests.support.waiting import eventually

AWKWARD = """a "b" 'c', $HOME $$ $(RANK) $$(RANK) \\n `d`\n\n  é 漢字 🚀: #x {{y}} <i>\n"""


def fields(team, **changes):
    spec = {"type": "pytorchjob", "name": "train", "image": "python:3", "command": "sleep 600"}
    return {**spec, "namespace": team.namespace, **changes}


def log_of(kube, team, job):
    path = f"/api/v1/namespaces/{team.namespace}/pods/{job['chiefName']}/log"
    return kube.read("GET", path).decode()


def test_the_command_and_variables_arrive_byte_for_byte(team, kube):
    script = "import json, os; print(json.dumps([open(3).read(), os.environ['VALUE']]))"
    command = f"python -c \"{script}\" 3<<'END'\n{AWKWARD}END"
    job = team.submit(type="pytorchjob", command=command, envs={"VALUE": AWKWARD + "\r\n"})

    job = team.member.wait_for(job, status="SUCCEEDED")

    assert json.loads(log_of(kube, team, job)) == [AWKWARD, AWKWARD + "\r\n"]


def test_the_preview_and_a_dry_run_show_the_same_and_create_nothing(team):
    spec = fields(team, workers=2, gpuCount=1, memory="1 GiB", command=AWKWARD)
    as_browsers_send = AWKWARD.replace("\n", "\r\n")
    form = {
        **spec,
        "command": as_browsers_send,
        "envs-key": ["A", ""],
        "envs-value": [as_browsers_send, ""],
    }

    preview = team.member.web.post("/jobs/new/preview/", data=form)
    dry_run = team.member.api.post("jobs/?dryRun=true", json={**spec, "envs": {"A": AWKWARD}})

    manifests = list(yaml.safe_load_all(text_of(preview, "pre")))
    assert dry_run.json() == {"manifests": manifests, "fit": ANY}
    assert [manifest["kind"] for manifest in manifests] == ["Job", "Service"]
    assert team.member.jobs() == []


def test_a_misspelt_dry_run_starts_nothing(team):
    response = team.member.api.post("jobs/?dryrun=true", json=fields(team))

    assert (response.status_code, list(response.json()["errors"])) == (400, ["dryrun"])
    assert team.member.jobs() == []


@pytest.mark.parametrize(
    ("who", "status"), [("member", 201), ("admin", 201), ("viewer", 403), ("outsider", 403)]
)
def test_only_members_submit(team, kube, who, status):
    response = getattr(team, who).api.post("jobs/", json=fields(team))

    assert response.status_code == status
    assert names_in(kube, JOBS, team.namespace) == (["train"] if status == 201 else [])


def test_a_site_admin_submits_to_a_namespace_without_a_team(team):
    team.row.delete()

    assert team.admin.submit(team.namespace)["owner"] == team.admin.user.username


def test_a_missing_namespace_is_named(team):
    response = team.admin.api.post("jobs/", json=fields(team, namespace="nowhere"))

    assert response.status_code == 400
    assert '"nowhere" not found' in response.json()["errors"]["namespace"][0]
    assert team.admin.jobs(namespace="nowhere") == []


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        (b"{", "not a JSON object"),
        (b"[]", "not a JSON object"),
        (b'{"a":' * 100_000, "not a JSON object"),
        (b'{"name": "\\ud800"}', "not a JSON object"),
        (b"{}", "needs a type"),
        (b'\xef\xbb\xbf{"type": "job"}', "name: This is required."),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_bad_body_is_explained(team, body, complaint):
    response = team.member.api.post(
        "jobs/", content=body, headers={"Content-Type": "application/json"}
    )

    assert response.status_code == 400
    assert complaint in response.json()["detail"]


def test_a_double_click_makes_one_job(team):
    web = team.member.web
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: web.post("/jobs/new/", data=fields(team)), range(4)))

    [job] = team.member.jobs()
    assert {reply.headers.get("Location") for reply in replies} == {f"/jobs/{job['id']}/"}


def test_a_taken_name_is_refused_until_its_job_is_deleted(team):
    first = team.member.submit(**fields(team))

    refused = team.teammate.api.post("jobs/", json=fields(team))
    team.member.api.delete(f"jobs/{first['id']}/")
    second = team.member.submit(**fields(team))

    assert (refused.status_code, list(refused.json()["errors"])) == (409, ["name"])
    assert team.member.wait_for(second, status="RUNNING")["id"] != first["id"]
    assert team.member.job(first)["status"] == "STOPPED"


def test_a_failure_half_way_leaves_nothing_behind(team, kube):
    metadata = {"name": "train", "namespace": team.namespace}
    kube.create(SERVICES, SERVICES.manifest(metadata, spec={"ports": [{"port": 80}]}))

    response = team.member.api.post("jobs/", json=fields(team))

    assert response.status_code == 409
    assert "already has a Service named “train”" in response.json()["errors"]["name"][0]
    assert names_in(kube, JOBS, team.namespace) == []
    assert names_in(kube, SERVICES, team.namespace) == ["train"]
    assert team.member.jobs() == team.member.jobs(deleted=True) == []
    rows = Job.objects.filter(namespace=team.namespace)
    rows.update(intent_at=timezone.now() - timedelta(minutes=5))
    eventually(lambda: not rows.exists())


def test_a_submission_whose_process_died_is_completed(team, kube, monkeypatch):
    create = kube.create

    def die_after_creating(*manifest):
        create(*manifest)
        raise SystemExit

    monkeypatch.setattr(kube, "create", die_after_creating)
    with pytest.raises(SystemExit):
        submit.submit(parse_spec(fields(team)), team.member.user)
    rows = Job.objects.filter(namespace=team.namespace)

    rows.update(intent_at=timezone.now() - timedelta(minutes=5))

    eventually(lambda: names_in(kube, SERVICES, team.namespace) == ["train"])
    [job] = team.member.jobs()
    team.member.wait_for(job, status="RUNNING", owner=team.member.user.username)
