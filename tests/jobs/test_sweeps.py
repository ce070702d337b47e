import pytest
from playwright.sync_api import expect

from jobs.kinds import parse_spec
from jobs.policy.masking import MASK
from jobs.sweeps.sweep import Sweep, specs_of
from tests.support.html import text_of

JOB = {"type": "job", "name": "lr", "image": "python:3", "command": 'echo "rate $LR"'}


def start(team, values, job=None, **query):
    job = {**JOB, "namespace": team.namespace, **(job or {})}
    body = {"variable": "LR", "values": values, "job": job}
    return team.member.api.post("jobs/sweep/", json=body, params=query)


def swept(values, variable="LR", **job):
    spec = parse_spec({**JOB, "namespace": "a", **job})
    return specs_of(spec, Sweep(variable=variable, values=values))


@pytest.mark.parametrize(
    ("values", "names"),
    [
        ([0.1, "3e-4", "Adam_W"], ["lr-0-1", "lr-3e-4", "lr-adam-w"]),
        (["1", "1"], ["lr-1", "lr-2"]),
        (["-5", "7"], ["lr-1", "lr-2"]),
        (["a", "hf_longerthanatellingvalue"], ["lr-1", "lr-2"]),
    ],
)
def test_jobs_are_named_after_their_values_where_those_allow_it(values, names):
    assert [spec.name for spec in swept(values)] == names


def test_no_job_is_named_after_a_secret_value():
    assert [spec.name for spec in swept(["a", "b"], "DB_PASSWORD")] == ["lr-1", "lr-2"]


def test_each_job_keeps_the_other_variables_and_saves_its_own_model():
    _, spec = swept([1, 2], envs={"LR": "9", "SEED": "4"}, modelSource="pvc://m/${LR}/$SEED")

    assert spec.envs == {"LR": "2", "SEED": "4"}
    assert spec.model_source == "pvc://m/2/$SEED"


def test_the_form_starts_a_job_for_each_value_and_lists_them(team, browse):
    page = browse(team.member, "/jobs/new/?name=lr&image=python:3&gpuCount=1")
    page.get_by_label("Command", exact=True).fill(JOB["command"])
    page.get_by_text("Sweep", exact=True).click()
    page.get_by_label("Variable", exact=True).fill("LR")
    page.get_by_label("Values", exact=True).fill("0.1, 0.2 0.3")
    expect(page.locator("#total-gpus")).to_have_text("3")

    page.get_by_role("button", name="Submit").click()

    expect(page.locator("td.subject a")).to_have_text(["lr-0-3", "lr-0-2", "lr-0-1"])
    page.get_by_role("link", name="lr-0-2").click()
    expect(page.locator(".log-text")).to_have_text("rate 0.2")


def test_a_dry_run_names_the_jobs_and_starts_none(team):
    assert start(team, [1, 2], dryRun="true").json()["names"] == ["lr-1", "lr-2"]
    assert team.member.jobs() == []


def test_one_taken_name_stops_the_whole_sweep(team):
    team.submit(name="lr-2", command="sleep 600")

    response = start(team, [1, 2, 3])

    assert response.status_code == 409
    assert [job["name"] for job in team.member.jobs()] == ["lr-2"]


def test_a_sweep_that_is_refused_midway_says_which_values_are_left(team):
    response = start(team, ["a", MASK, "c"])

    assert response.status_code == 207, response.text
    assert [job["name"] for job in response.json()["jobs"]] == ["lr-1"]
    assert response.json()["remaining"] == [MASK, "c"]
    assert "lr-2 did not" in response.json()["detail"]


@pytest.mark.parametrize(
    ("values", "job", "field"),
    [
        ([1], {}, "values"),
        (list(range(101)), {}, "values"),
        ([1, 2], {"name": "n" * 44}, "name"),
        ([1, 2], {"secretEnvs": {"LR": "rates"}}, "variable"),
        ([1, 2], {"type": "custom-serving", "restApiPort": 80}, "type"),
    ],
)
def test_what_cannot_be_swept_is_refused_at_its_field(team, values, job, field):
    assert list(start(team, values, job).json()["errors"]) == [field]


def test_a_schedule_takes_no_sweep(team):
    extras = {"sweep-variable": "LR", "sweep-values": "1 2", "timing-schedule": "@daily"}

    response = team.member.web.post(
        "/jobs/new/", data={**JOB, "namespace": team.namespace, **extras}
    )

    assert "takes no sweep" in text_of(response, "#sweep")
