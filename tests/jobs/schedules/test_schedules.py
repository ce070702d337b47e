from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from jobs.policy.masking import MASK
from jobs.schedules import running
from jobs.schedules.models import Schedule
from tests.support.html import texts_of
from tests.support.isolation import isolate
from tests.support.waiting import eventually

NEVER_STARTS = {"gpuCount": 100}


def body(team, job=None, **timing):
    spec = {"type": "job", "name": "nightly", "image": "python:3", "command": "true", **(job or {})}
    return {"schedule": "@yearly", **timing, "job": {**spec, "namespace": team.namespace}}


def create(team, job=None, **timing):
    response = team.member.api.post("schedules/", json=body(team, job, **timing))
    assert response.status_code == 201, response.text
    return f"schedules/{response.json()['id']}/"


def run_now(team, path):
    return team.member.api.post(f"{path}run/").raise_for_status().json()


def history(team, path):
    return team.member.api.get(path).json()["history"]


def row(path):
    return Schedule.objects.filter(pk=path.split("/")[1])


def test_celery_submits_a_due_run_as_the_owner_and_once_for_all_that_were_missed(team):
    path = create(team, concurrencyPolicy="allow", deadline="9999-12-31")

    row(path).update(next_run_at=timezone.now() - timedelta(days=2000))

    job = team.member.wait_for(team.member.find(team.namespace, "nightly-1"), status="SUCCEEDED")
    [run] = history(team, path)
    assert (job["owner"], run["jobId"], run["status"]) == (team.member.name, job["id"], "SUCCEEDED")
    assert "missed since" in run["note"]
    assert row(path).get().next_run_at > timezone.now()


def test_workers_that_find_the_same_due_run_submit_it_once(team):
    path = create(team, NEVER_STARTS, concurrencyPolicy="Allow")
    copies = [row(path).get() for _ in range(4)]
    due = timezone.now()
    for copy in copies:
        copy.next_run_at = due
    row(path).update(next_run_at=due)

    with ThreadPoolExecutor() as pool:
        list(pool.map(running.run_if_due, copies))

    team.member.find(team.namespace, "nightly-1")
    assert len(history(team, path)) == len(team.member.jobs()) == 1


@pytest.mark.parametrize(
    ("policy", "statuses", "note"),
    [
        ("Allow", ["PENDING", "PENDING"], "Started by"),
        ("Forbid", ["SKIPPED", "PENDING"], "nightly-1 had not finished"),
        ("Replace", ["PENDING", "STOPPED"], "It replaced nightly-1"),
    ],
)
def test_the_policy_decides_when_runs_overlap(team, policy, statuses, note):
    path = create(team, NEVER_STARTS, concurrencyPolicy=policy)

    run_now(team, path)
    assert note in run_now(team, path)["note"]

    assert [run["status"] for run in history(team, path)] == statuses


def test_a_run_is_judged_by_the_rights_of_its_day_and_a_refused_one_replaces_nothing(team):
    path = create(team, NEVER_STARTS, concurrencyPolicy="Replace")
    run_now(team, path)
    team.row.memberships.filter(user=team.member.user).delete()

    run = team.lead.api.post(f"{path}run/").json()

    assert run["status"] == "REFUSED"
    assert f"may not submit jobs to {team.namespace}" in run["note"]
    assert [job["status"] for job in team.lead.jobs()] == ["PENDING"]


def test_a_job_that_could_not_be_submitted_cannot_be_scheduled(team):
    forbidden = team.member.api.post("schedules/", json=body(team, {"useHostPID": True}))
    expired = team.member.api.post("schedules/", json=body(team, deadline="2021-10-01T13:00:12Z"))
    create(team)
    twin = team.member.api.post("schedules/", json=body(team))

    assert [each.status_code for each in (forbidden, expired, twin)] == [403, 400, 409]
    assert len(team.member.api.get("schedules/").json()["results"]) == 1


def test_manifests_are_scheduled_as_what_they_are_and_only_their_timing_is_edited(team):
    manifests = team.member.api.post("schedules/?dryRun=true", json=body(team)).json()["manifests"]
    job = {"type": "rayjob", "name": "copy", "namespace": team.namespace, "manifests": manifests}
    made = team.member.api.post("schedules/", json={"schedule": "@yearly", "job": job}).json()
    path = f"schedules/{made['id']}/"

    assert (made["type"], run_now(team, path)["jobName"]) == ("job", "copy-1")
    assert "only its timing" in team.member.web.get(f"{path}edit/").text
    team.member.web.post(f"{path}edit/", data={"timing-schedule": "0 0 29 2 *"})
    assert team.member.api.get(path).json()["schedule"] == "0 0 29 2 *"


def test_a_job_that_is_no_longer_valid_is_refused_with_its_field(team):
    path = create(team)
    row(path).update(spec=body(team, {"withdrawn": True})["job"])

    assert "no longer valid at withdrawn" in run_now(team, path)["note"]


def test_only_finished_jobs_beyond_the_history_limit_are_deleted(team):
    path = create(team, NEVER_STARTS, concurrencyPolicy="Replace", historyLimit=1)

    for _ in range(3):
        run_now(team, path)

    assert [job["name"] for job in team.member.jobs()] == ["nightly-3", "nightly-2"]


def test_a_run_whose_worker_died_is_settled_and_blocks_no_more(team):
    path = create(team)
    row(path).get().runs.create(job_name="nightly-1", at=timezone.now() - timedelta(hours=1))

    eventually(lambda: history(team, path)[0]["status"] == "REFUSED")

    assert run_now(team, path)["jobId"]


def test_teammates_see_no_secrets_and_under_isolation_no_schedule(team, kube):
    path = create(team, {"envs": {"HF_TOKEN": "hunter2"}})

    assert team.member.api.get(path).json()["job"]["envs"] == {"HF_TOKEN": "hunter2"}
    assert team.lead.api.get(path).json()["job"]["envs"] == {"HF_TOKEN": MASK}
    assert "hunter2" not in team.teammate.web.get(path).raise_for_status().text
    isolate(kube, team)
    assert team.teammate.api.get(path).status_code == 404
    assert team.teammate.api.get("schedules/").json()["results"] == []


def test_the_job_form_makes_a_schedule_which_its_page_runs_edits_and_deletes(team, browse):
    page = browse(team.member, "/schedules/")
    page.get_by_role("link", name="New schedule").click()
    page.get_by_label("Name").first.fill("nightly")
    page.get_by_label("Image", exact=True).fill("python:3")
    page.get_by_label("Command", exact=True).fill("true")
    page.get_by_label("Cron expression").fill("30 25 * * *")
    expect(page.locator("#foretold")).to_contain_text("Bad hour")
    page.get_by_label("Cron expression").fill("30 2 29 2 *")
    page.get_by_label("Time zone").fill("Asia/Tokyo")
    expect(page.locator("#foretold li").first).to_contain_text("02:30 JST")
    page.get_by_label("Type", exact=True).select_option("Command")
    expect(page.locator("#type-hint")).to_contain_text("Any command")
    page.get_by_role("button", name="Create the schedule").click()

    expect(page.locator("#next-run")).to_contain_text("02:30 JST")
    assert team.member.jobs() == []
    page.get_by_role("button", name="Run now").click()
    expect(page.locator("#history")).to_contain_text("Succeeded")
    page.get_by_role("button", name="Suspend").click()
    expect(page.locator("#next-run")).to_contain_text("Suspended")
    page.get_by_role("link", name="Edit").click()
    page.get_by_label("Cron expression").fill("15 4 29 2 *")
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_role("button", name="Resume").click()
    expect(page.locator("#next-run")).to_contain_text("04:15 JST")
    for words, found in {f"NIGHT {team.member.name}": ["nightly"], "night weekly": []}.items():
        listed = team.member.web.get("/schedules/", params={"q": words})
        assert texts_of(listed, "td.subject a") == found
    page.get_by_role("button", name="Delete", exact=True).click()
    page.get_by_role("button", name="Delete the schedule").click()
    expect(page.get_by_text("No schedules yet")).to_be_visible()
    assert len(team.member.jobs()) == 1
