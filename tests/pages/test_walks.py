"""The short ways through a day's work."""

from playwright.sync_api import expect

from teams.access import Role
from teams.quotas.actions import quota_of
from tests.support.html import texts_of
from tests.support.people import unique


def test_a_finished_job_is_registered_from_its_page_and_only_once(team, browse):
    job = team.member.wait_for(team.submit(name="trained"), status="SUCCEEDED")
    page = browse(team.member, f"/jobs/{job['id']}/")

    page.get_by_role("link", name="Register its model").click()
    page.get_by_label("Model", exact=True).fill("resnet")
    page.get_by_label("Source").fill("pvc://models/resnet")
    page.get_by_role("button", name="Register").click()

    expect(page.locator("#made-by")).to_contain_text("trained")
    expect(page.get_by_role("link", name="Deploy")).to_be_visible()
    again = team.member.web.post(
        f"/models/of-job/{job['id']}/register/", data={"name": "other", "source": "s3://a"}
    )
    assert page.url.endswith(again.headers["Location"])
    page.goto(f"/jobs/{job['id']}/")
    page.get_by_role("link", name="Open its model").click()
    expect(page).to_have_url(again.headers["Location"])


def test_the_quota_page_lists_the_jobs_that_hold_gpus(team):
    team.submit(name="needs-none", command="sleep 600")
    team.member.wait_for(
        team.submit(name="holds", command="sleep 600", gpuCount=1), status="RUNNING"
    )

    page = team.lead.web.get(f"/teams/{team.namespace}/quota/")

    assert texts_of(page, "#holders td.subject a") == ["holds"]


def test_a_team_gets_its_quota_as_it_is_created(team):
    name = f"team-{unique()}"

    team.admin.web.post("/teams/", data={"name": name, "gpus": "0"})

    assert quota_of(name).gpus == 0


def test_a_newcomer_is_invited_straight_into_a_team(team):
    name = f"new-{unique()}"

    page = team.admin.web.post(
        f"/teams/{team.namespace}/invite/", data={"username": name, "role": "viewer"}
    )

    assert texts_of(page, "h1") == [f"Send this link to {name}"]
    assert team.row.memberships.get(user__username=name).role == Role.VIEWER
