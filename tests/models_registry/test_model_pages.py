from bs4 import BeautifulSoup
from playwright.sync_api import expect

from models_registry.models import RegisteredModel
from tests.support.html import texts_of
from tests.support.registry import Registry


def address_of(team):
    return RegisteredModel.objects.get(namespace=team.namespace).get_absolute_url()


def test_a_member_registers_promotes_compares_and_deletes(team, browse):
    page, registry = browse(team.member, "/models/new/"), Registry(team.member)
    page.get_by_label("Name").fill("bert")
    page.get_by_role("button", name="Create the model").click()
    page.get_by_role("link", name="New version").click()
    page.get_by_label("Source").fill("javascript:alert(1)")
    page.get_by_label("Key").fill("accuracy")
    page.get_by_label("Value").first.fill("0.91")
    page.get_by_role("button", name="Register").click()
    expect(page.get_by_text("javascript:alert(1)")).to_be_visible()
    expect(page.locator("[href^=javascript]")).to_have_count(0)

    page.get_by_role("link", name="Edit").click()
    page.get_by_label("Aliases").fill("@champion, latest")
    page.get_by_label("Stage", exact=True).select_option("Production")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("“latest” is reserved")).to_be_visible()
    page.get_by_label("Aliases").fill("@champion")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_label("History")).to_contain_text("Moved from None to Production")
    assert registry.version("bert", 1)["aliases"] == ["champion"]

    page.get_by_role("link", name="bert").click()
    page.get_by_label("Select v1").check()
    registry.add("bert", accuracy="0.935")
    page.get_by_label("Select v2").check()
    page.get_by_role("button", name="Compare selected").click()
    expect(page.get_by_role("row", name="accuracy")).to_contain_text("0.935 +0.025")

    page.get_by_role("link", name="bert").click()
    page.get_by_role("button", name="Delete", exact=True).click()
    page.get_by_role("button", name="Delete the model").click()
    expect(page.get_by_text("No models yet")).to_be_visible()


def test_an_open_version_follows_its_job(team, browse):
    job = team.submit(modelName="bert", modelSource="pvc://models/bert", gpuCount=100)
    page = browse(team.member, f"/jobs/{job['id']}/")
    page.get_by_role("link", name="bert").click()
    expect(page.locator("#version .verdict")).to_contain_text("Pending")
    expect(page.get_by_label("Made by")).to_contain_text(job["name"])

    team.member.api.post(f"jobs/{job['id']}/stop/").raise_for_status()

    expect(page.locator("#version .verdict")).to_contain_text("was stopped")
    expect(page.get_by_role("link", name="Deploy")).to_have_count(0)


def test_an_edit_keeps_what_others_changed_meanwhile(team):
    registry = Registry(team.member)
    registry.create("bert", kept="old", dropped="old")
    edit = address_of(team) + "edit/"
    form = BeautifulSoup(team.member.web.get(edit).text, "html.parser")
    registry.do("POST", "registered-models/set-tag", name="bert", key="kept", value="new")
    registry.do("PATCH", "registered-models/update", name="bert", description="Theirs")

    typed = {"name": "roberta", "tags-key": "kept", "tags-value": "old"}
    opened_with = form.select_one("[name=opened_with]")["value"]
    team.member.web.post(edit, data={**typed, "opened_with": opened_with})

    model = registry.do("GET", "registered-models/get", name="roberta")["registered_model"]
    assert (model["description"], model["tags"]) == ("Theirs", [{"key": "kept", "value": "new"}])


def test_search_finds_the_teams_own_models_by_name_or_tag(team, make_team):
    registry = Registry(team.member)
    registry.create("bert", task="Translation")
    registry.create("resnet")
    Registry(make_team().member).create("bert-large", task="translation")

    for words in ("BERT", " translation  bert"):
        found = team.viewer.web.get("/models/", params={"q": words})
        assert texts_of(found, ".subject a") == ["bert"]
