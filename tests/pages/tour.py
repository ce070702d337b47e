"""Finds every page in the URL configuration, and looks at each in the browser."""

from dataclasses import dataclass, field
from pathlib import Path

from axe_playwright_python.base import AXE_SCRIPT
from django.urls import get_resolver

from models_registry import actions
from models_registry.inputs import NewVersion
from tests.dashboard.test_routes import Props, routes_in

CHECKS = Path(__file__).with_name("checks.js").read_text()

# Any other route that answers with neither a page, a part of one nor a 405 fails the tour.
ONLY_REDIRECT = {
    "/jobs/<uuid:job_id>/tensorboard/",
    "/models/of-job/<uuid:job_id>/",
    "/sign-in/sso/callback/",
}
NO_PAGE = "/nothing-here/"
QUERIES = {"/search/": "?q=a", "/models/<int:model_id>/compare/": "?v=1&v=2"}


@dataclass
class Findings:
    """Each is a line that starts with its page's address."""

    keyboard: list[str] = field(default_factory=list)
    accessibility: list[str] = field(default_factory=list)
    console: list[str] = field(default_factory=list)


def pages_of(team, anonymous):
    """Yields each page's path, and who may open it: a `Person`, or None for anyone."""
    jobs = {
        "SUCCEEDED": team.submit(),
        "FAILED": team.submit(command="echo 'ValueError: no data'; exit 1"),
        "RUNNING": team.submit(
            type="pytorchjob",
            command="echo up; sleep 600",
            gpuCount=1,
            minWorkers=1,
            maxWorkers=2,
        ),
    }
    props = Props(team, jobs["RUNNING"])
    actions.create_version(team.member.user, props.model, NewVersion(source="s3://models/b"))
    for status, job in jobs.items():
        team.member.wait_for(job, status=status)
    yield team.lead, f"/jobs/{jobs['FAILED']['id']}/"
    yield team.admin, NO_PAGE
    yield None, props.fill("/welcome/<int:user_id>/used/")
    for route in dict.fromkeys(routes_in(get_resolver().url_patterns)):
        if route in ONLY_REDIRECT or route.startswith(("/api/v1/", "/api/2.0/", "/welcome/")):
            continue
        props.job = jobs["SUCCEEDED" if route.endswith("/register/") else "RUNNING"]
        path = props.fill(route) + QUERIES.get(route, "")
        # The team's own people first, who do not see what other tests have left behind.
        for who in (team.lead, team.member, team.admin, None):
            response = (who.web if who else anonymous).get(path)
            if response.status_code in (200, 405):
                break
        else:
            raise AssertionError(f"Nobody can open {route}.")
        if response.status_code == 200 and response.text.lstrip().startswith("<!doctype"):
            yield who, path


def prepare(page, findings):
    def note(message):
        is_the_page_itself = message.location["url"] == page.url and "status of 4" in message.text
        if message.type == "error" and not is_the_page_itself:
            findings.console.append(f"{page.url}: {message.text}")

    page.on("console", note)
    page.on("pageerror", lambda error: findings.console.append(f"{page.url}: {error}"))
    page.add_init_script(AXE_SCRIPT)
    page.add_init_script(CHECKS)


def inspect(page, path, findings):
    page.goto(path)
    page.wait_for_function("() => checks.isSettled()")
    # What is above the content is the same everywhere, so one page stands for all.
    scope = "body" if path == NO_PAGE else "main"
    violations = page.evaluate("scope => checks.violations(scope)", scope)
    findings.accessibility += [f"{path}: {each}" for each in violations]
    stops = page.evaluate("checks.startTabbing()")
    while stops:
        for _ in range(stops):
            page.keyboard.press("Tab")
        stops = page.evaluate("checks.stopsLeft()")
    findings.keyboard += [f"{path}: {each}" for each in page.evaluate("checks.keyboardFaults()")]
