from playwright.sync_api import expect

import sandbox.fleet
from models_registry.models import RegisteredModel
from tests.support.html import texts_of
from tests.support.people import unique


def hits(person, text):
    return texts_of(person.web.get("/search/", params={"q": text}), ".found strong")


def test_search_finds_only_what_one_may_see(team):
    word = unique()
    job = team.submit(name=f"{word}-job")
    RegisteredModel.objects.create(namespace=team.namespace, name=f"{word.upper()} model")

    assert hits(team.viewer, word) == [f"{word}-job", f"{word.upper()} model"]
    assert hits(team.viewer, job["id"]) == [f"{word}-job"]
    for text in (word, job["id"], team.namespace):
        assert hits(team.outsider, text) == []


def test_a_job_of_exactly_that_name_comes_before_newer_ones(team):
    for name in ("train", "train-b", "train-c"):
        team.submit(name=name)

    assert hits(team.member, "Train") == ["train", "train-c", "train-b"]


def test_a_shortcut_opens_the_box_and_the_keyboard_does_the_rest(team, browse):
    node = sandbox.fleet.NODES[0].name
    team.submit(name="older-run")
    team.submit(name="newer-run")
    page = browse(team.member)

    page.keyboard.press("/")
    page.keyboard.type("er-run")
    expect(page.locator("[data-answers=er-run] a")).to_have_count(2)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("older-run")

    page.wait_for_load_state()
    page.keyboard.press("Control+k")
    page.keyboard.type(node)
    expect(page.locator(f"[data-answers={node}]")).to_be_visible()
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"/nodes/{node}/")
