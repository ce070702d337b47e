"""What holds for every page. A new route joins the tour by itself."""

import pytest

from tests.pages import tour

pytestmark = pytest.mark.timeout(900)

_findings = []


@pytest.fixture
def findings(request):
    """One tour serves all three tests. Its fixtures last for only one, hence the list."""
    if not _findings:
        team, browse, visitor = map(request.getfixturevalue, ("team", "browse", "visitor"))
        found, tabs = tour.Findings(), {}
        for who, path in list(tour.pages_of(team, visitor())):
            if who not in tabs:
                tabs[who] = browse(who, "/deactivated/")
                tour.prepare(tabs[who], found)
            tour.inspect(tabs[who], path, found)
        _findings.append(found)
    return _findings[0]


def test_every_control_is_reached_by_keyboard_and_shows_the_focus(findings):
    assert not findings.keyboard, "\n".join(findings.keyboard)


def test_axe_finds_nothing_serious_in_light_or_dark(findings):
    assert not findings.accessibility, "\n".join(findings.accessibility)


def test_the_console_shows_no_errors(findings):
    assert not findings.console, "\n".join(findings.console)
