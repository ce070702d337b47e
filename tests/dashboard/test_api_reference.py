from io import StringIO

from django.core.management import call_command
from playwright.sync_api import expect


def test_the_schema_is_valid_and_complete(stack):
    schema = StringIO()

    call_command("spectacular", "--validate", "--fail-on-warn", stdout=schema)

    assert schema.getvalue().startswith("openapi: 3.1")


def test_the_reference_page_makes_requests_as_its_reader(team, browse):
    team.submit(name="listed", gpuCount=100)
    page = browse(team.member, "/api/")

    page.locator("#operations-jobs-jobs_list .opblock-summary-control").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()

    expect(page.locator(".live-responses-table")).to_contain_text('"listed"')
