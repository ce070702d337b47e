from playwright.sync_api import expect

from tests.support.html import text_of
from tests.support.logs import log_of
from tests.support.quotas import NOWHERE, UNTIL_STOPPED


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def test_an_elastic_job_is_scaled_suspended_and_resumed_from_its_page(team, browse):
    command = f"echo rank $JOB_COMPLETION_INDEX; {UNTIL_STOPPED}"
    job = team.submit(type="pytorchjob", maxWorkers=3, gpuCount=1, command=command)
    page = browse(team.member, f"/jobs/{job['id']}/")
    gpus, verdict = page.locator("#allocated-gpus"), page.locator(".verdict")

    def scale_to(workers):
        page.get_by_label("Workers", exact=True).fill(str(workers))
        press(page, "Scale the job")

    press(page, "Scale", "link")
    scale_to(4)
    expect(page.get_by_text("from 1 to 3 workers")).to_be_visible()
    scale_to(2)
    expect(gpus).to_have_text("2")
    expect(page.locator(".log-text", has_text="rank 1")).to_be_visible()

    press(page, "Scale", "link")
    scale_to(1)
    expect(gpus).to_have_text("1")
    expect(verdict).to_contain_text("Running")
    assert "rank 1" in log_of(team.member, job)

    press(page, "Suspend")
    press(page, "Suspend the job")
    expect(verdict).to_contain_text("Suspended")
    expect(page.get_by_role("link", name="Scale")).to_have_count(0)
    press(page, "Resume")
    expect(verdict).to_contain_text("Running")


def test_a_clone_round_trips_through_the_form(team, browse):
    options = {"envs": {"TOKEN": "a\nb"}, "memory": "1Gi", "workers": 2, "retry": 3, **NOWHERE}
    job = team.submit(type="pytorchjob", name="first", **options)
    page = browse(team.member, f"/jobs/{job['id']}/")

    press(page, "More actions")
    expect(page.get_by_text("not submitted as an elastic job")).to_be_visible()
    press(page, "Clone and edit", "link")
    press(page, "Submit")

    expect(page.get_by_role("heading", name="first-r2")).to_be_visible()
    copy = team.member.job(team.member.find(team.namespace, "first-r2"))
    assert copy["spec"] == job["spec"] | {"name": "first-r2"}


def test_a_selection_outlives_updates_and_only_it_is_acted_on(team, browse):
    jobs = {name: team.submit(name=name, **NOWHERE) for name in ("one", "two", "three")}
    page = browse(team.member, "/jobs/?status=PENDING")
    for name in ("one", "two"):
        page.get_by_label(f"Select {name}").check()

    team.submit(name="newcomer", **NOWHERE)
    team.member.api.post(f"jobs/{jobs['two']['id']}/stop/")

    expect(page.get_by_text("2 selected, 1 not on this page")).to_be_visible()
    expect(page.get_by_label("Select one")).to_be_checked()
    expect(page.get_by_label("Select newcomer")).not_to_be_checked()
    press(page, "Stop")
    expect(page.get_by_text("Left out. It has finished.")).to_be_visible()
    press(page, "Stop 1 job")
    expect(page.get_by_text("All done.")).to_be_visible()
    expect(page.locator(f"#result-{jobs['one']['id']}")).to_have_text("Stopped")
    assert {job["name"] for job in team.member.jobs(status="PENDING")} == {"three", "newcomer"}


def test_a_jobs_page_keeps_the_warnings_about_its_options(team):
    job = team.submit(gang=True, **NOWHERE)

    page = team.viewer.web.get(f"/jobs/{job['id']}/")

    assert job["warnings"]["gang"] in text_of(page, ".job-warnings")


def test_pruning_previews_and_then_deletes(team, browse):
    team.member.wait_for(team.submit(name="done"), status="SUCCEEDED")
    team.submit(name="waiting", **NOWHERE)
    page = browse(team.member, "/jobs/prune/")
    expect(page.get_by_text("Nothing to prune")).to_be_visible()

    page.get_by_label("Finished more than").fill("0s")
    press(page, "Preview")
    press(page, "Delete 1 job")

    expect(page.get_by_text("All done.")).to_be_visible()
    assert [job["name"] for job in team.member.jobs()] == ["waiting"]
