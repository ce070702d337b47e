import re
from datetime import UTC, datetime

import pytest
from django.contrib.sessions.models import Session
from django.urls import reverse
from playwright.sync_api import expect

from dashboard.errors import server_error
from jobs.panels import JobListQuery
from jobs.schedules.panels import ListQuery as SchedulesQuery
from jobs.serving.panels import ServiceListQuery
from jobs.usage.views import UsagePageQuery
from models_registry.models import RegisteredModel
from models_registry.panels import ListQuery as ModelsQuery
from nodes.panels import FleetQuery
from teams import audit
from teams.models import AuditEntry
from teams.views.teams import TeamsQuery
from teams.views.users import UserListQuery
from tests.support.html import text_of, texts_of
from tests.support.waiting import eventually

PASSWORD = "a long example password"
LISTS = {
    "/jobs/": JobListQuery,
    "/services/": ServiceListQuery,
    "/schedules/": SchedulesQuery,
    "/models/": ModelsQuery,
    "/nodes/": FleetQuery,
    "/usage/": UsagePageQuery,
    "/teams/": TeamsQuery,
    "/users/": UserListQuery,
}


def test_every_list_takes_each_of_its_orders_and_names_them_when_given_another(team):
    for path, query in LISTS.items():
        for sort in (sign + column for column in query.sorts for sign in ("", "-")):
            assert team.admin.web.get(path, params={"sort": sort}).status_code == 200, (path, sort)
        refusal = team.admin.web.get(path, params={"sort": "colour"})
        assert "Choose one of: " in text_of(refusal, "#error")


def test_a_column_sorts_both_ways_whatever_the_case(team, browse):
    for name in ("b", "C", "a"):
        RegisteredModel.objects.create(namespace=team.namespace, name=name)
    page = browse(team.member, "/models/")

    for names in (["a", "b", "C"], ["C", "b", "a"]):
        page.get_by_role("link", name=re.compile(r"^Model( .)?$")).click()
        expect(page.locator("td.subject")).to_have_text(names)


def test_back_the_trail_and_deleting_all_return_to_the_filtered_list(team, browse):
    team.member.wait_for(team.submit(name="wanted"), status="SUCCEEDED")
    team.submit(name="other")
    page = browse(team.member, "/jobs/")
    page.get_by_label("Search by name").fill("want")
    expect(page).to_have_url("/jobs/?q=want")

    for leave in (page.go_back, page.locator("main").get_by_role("link", name="Jobs").click):
        page.get_by_role("link", name="wanted").click()
        expect(page).to_have_title("Succeeded · wanted · GPUDeck")
        page.wait_for_load_state()
        leave()
        expect(page.locator("td.subject a")).to_have_text(["wanted"])
        expect(page.get_by_label("Search by name")).to_have_value("want")

    page.get_by_role("link", name="wanted").click()
    expect(page).to_have_title("Succeeded · wanted · GPUDeck")
    page.wait_for_load_state()
    page.get_by_label("More actions").click()
    page.get_by_role("button", name="Delete", exact=True).click()
    page.get_by_role("button", name="Delete the job").click()
    expect(page).to_have_url("/jobs/?q=want")


def test_a_copy_button_copies(team, browse):
    job = team.submit()
    page = browse(team.member, f"/jobs/{job['id']}/")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])

    page.get_by_label("Copy the name").click()

    expect(page.locator("#toast")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == job["name"]


def test_times_are_in_the_zone_of_the_viewer(team, browse):
    audit.record(team.lead.user, "job.submit", "noon", namespace=team.namespace)
    AuditEntry.objects.filter(namespace=team.namespace).update(
        at=datetime(2025, 6, 1, 12, tzinfo=UTC)
    )
    page = browse(team.lead, "/deactivated/")
    tokyo = {"timezoneId": "Asia/Tokyo"}
    page.context.new_cdp_session(page).send("Emulation.setTimezoneOverride", tokyo)

    page.goto("/audit/")

    expect(page.locator("relative-time").last).to_contain_text("21:00:00 GMT+9")


@pytest.mark.parametrize("last_act", ["typing", "submitting"])
def test_a_draft_outlives_its_session_and_ends_once_accepted(team, browse, last_act):
    user = team.member.user
    user.set_password(PASSWORD)
    user.save()
    original = team.submit(name="first")
    page = browse(team.member, f"/jobs/{original['id']}/clone/")
    page.get_by_text("Environment", exact=True).click()
    page.locator("[name=envs-key]").fill("LR")
    page.locator("[name=envs-value]").first.fill("3e-4")
    expect(page.locator("#preview")).to_contain_text("3e-4")

    Session.objects.filter(pk=team.member.session_key).delete()
    if last_act == "typing":
        page.get_by_label("Command", exact=True).fill("true")
    else:
        page.get_by_role("button", name="Submit").click()
    page.get_by_label("Username").fill(user.username)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()

    expect(page.locator("#draft")).to_be_visible()
    expect(page.locator("[name=envs-value]").first).to_have_value("3e-4")
    page.get_by_role("button", name="Submit").click()
    expect(page.locator("h1")).to_have_text("first-r2")
    page.wait_for_load_state()
    assert "3e-4" not in page.evaluate("JSON.stringify(sessionStorage)")


def test_a_pasted_manifest_outlives_a_detour_until_it_is_discarded(team, browse):
    page = browse(team.member, "/jobs/import/")
    text = page.get_by_label("Manifests, or an Arena command line")
    text.fill("kind: Job")
    page.goto("/jobs/")

    page.go_back()
    expect(text).to_have_value("kind: Job")
    page.get_by_role("link", name="Discard it").click()

    expect(text).to_have_value("")
    assert "kind: Job" not in page.evaluate("JSON.stringify(sessionStorage)")


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/users/", 403, "Only a site admin may"),
        ("/nothing/", 404, "Page not found"),
        ("/jobs/bulk/", 405, "nothing was done"),
    ],
)
def test_a_refusal_is_a_page_that_says_why_and_leads_on(team, path, status, words):
    response = team.member.web.get(path)

    assert response.status_code == status
    assert words in text_of(response, "#error")
    assert "Go to the overview" in texts_of(response, "#error a")


def test_a_crash_is_a_page_that_needs_no_database(rf):
    response = server_error(rf.get("/jobs/"))

    assert response.status_code == 500
    assert "Something went wrong" in text_of(response.content.decode(), "#error")


def test_an_accepted_draft_ends_even_if_its_jobs_page_never_loaded(team, browse):
    page = browse(team.member, "/jobs/new/")
    page.get_by_role("textbox", name="Name").fill("sent")
    page.evaluate("document.forms.submit.dispatchEvent(new Event('submit', {bubbles: true}))")
    drafts = "Object.keys(sessionStorage).filter((key) => key.includes('draft')).length"
    assert page.evaluate(drafts) == 2

    page.goto("/jobs/new/?type=job")

    assert page.evaluate(drafts) == 0


def test_what_is_typed_while_the_page_loads_is_not_taken_for_an_old_draft(team, browse):
    page, held, posts = browse(team.member, "/deactivated/"), [], []
    page.route("**/logo.svg", lambda route: held.append(route))
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
    page.goto("/jobs/new/", wait_until="domcontentloaded")

    page.get_by_role("textbox", name="Name").fill("early")
    eventually(lambda: page.title() and held)[0].continue_()
    page.wait_for_load_state()

    expect(page.locator("#preview")).not_to_be_empty()
    assert not [url for url in posts if url.endswith(reverse("jobs:retype"))]
