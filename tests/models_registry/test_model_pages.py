from urllib.parse import parse_qsl, urlsplit

import httpx
import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from models_registry.models import RegisteredModel
from tests.support.html import texts_of
from tests.support.quotas import NOWHERE, set_quota, stop
from tests.support.registry import Registry


def address_of(team):
    return RegisteredModel.objects.get(namespace=team.namespace).get_absolute_url()


def opened_with(team, path):
    form = BeautifulSoup(team.member.web.get(path).text, "html.parser")
    return form.select_one("[name=opened_with]")["value"]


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


def test_an_open_version_turns_ready_and_is_then_deployed(team, browse):
    set_quota(team, gpus=1)
    holder = team.submit(gpuCount=1, **NOWHERE)
    job = team.submit(modelName="bert", modelSource="pvc://models/bert", gpuCount=1)
    page = browse(team.member, f"/jobs/{job['id']}/")
    page.get_by_role("link", name="bert").click()
    expect(page.locator("#version .verdict")).to_contain_text("Pending")
    expect(page.get_by_label("Made by")).to_contain_text(job["name"])
    version_page = page.url

    stop(team.member, holder)
    expect(page.locator("#version .verdict")).to_contain_text("Ready")
    page.get_by_role("link", name="Deploy").click()
    expect(page.locator("[name=modelPath]")).to_have_value("pvc://models/bert")
    for name, typed in {"image": "python:3", "command": "true", "restApiPort": "8000"}.items():
        page.locator(f"[name={name}]").fill(typed)
    with page.expect_navigation():
        page.locator("[name=image]").press("Enter")

    page.goto(version_page)
    expect(page.get_by_label("Served at")).to_contain_text("bert-v1")
    service = page.get_by_label("Served at").get_by_role("link").get_attribute("href")
    stop(team.member, {"id": service.split("/")[-2]})
    expect(page.get_by_label("Served at")).not_to_contain_text("bert-v1")


def test_a_job_started_with_evaluate_is_among_that_versions_evaluations(team):
    registry, web = Registry(team.member), team.member.web
    registry.create("bert")
    first, second = (f"{address_of(team)}versions/{registry.add('bert')}/" for _ in range(2))
    link = BeautifulSoup(web.get(second).text, "html.parser").select_one("[href*=evaluatejob]")
    typed = {**httpx.URL(link["href"]).params, "image": "python:3", "command": "true"}

    assert web.post("/jobs/new/", data=typed).status_code == 302

    assert texts_of(web.get(second), "#evaluations .subject a") == ["bert-v2-eval"]
    assert texts_of(web.get(first), "#evaluations .subject a") == []


def test_a_source_that_the_job_left_out_can_be_set_once(team):
    team.submit(modelName="bert", **NOWHERE)
    edit = address_of(team) + "versions/1/edit/"
    form = {"opened_with": opened_with(team, edit), "stage": "None"}

    for source in ("s3://first", "s3://second"):
        team.member.web.post(edit, data={**form, "source": source})

    assert Registry(team.member).version("bert", 1)["source"] == "s3://first"


def test_an_edit_keeps_what_others_changed_meanwhile(team):
    registry = Registry(team.member)
    registry.create("bert", kept="old", dropped="old")
    edit = address_of(team) + "edit/"
    before = opened_with(team, edit)
    registry.do("POST", "registered-models/set-tag", name="bert", key="kept", value="new")
    registry.do("PATCH", "registered-models/update", name="bert", description="Theirs")

    typed = {"name": "roberta", "tags-key": "kept", "tags-value": "old"}
    team.member.web.post(edit, data={**typed, "opened_with": before})

    model = registry.do("GET", "registered-models/get", name="roberta")["registered_model"]
    assert (model["description"], model["tags"]) == ("Theirs", [{"key": "kept", "value": "new"}])


def test_search_finds_words_of_any_script_in_any_case(team):
    Registry(team.member).create("Élan", task="视觉", language="français")

    for path, word in [("/search/", "élan"), ("/models/", "视觉"), ("/models/", "français")]:
        assert "Élan" in team.member.web.get(path, params={"q": word}).text


def test_search_finds_the_teams_own_models_by_name_or_tag(team, make_team):
    registry = Registry(team.member)
    registry.create("bert", task="Translation")
    registry.create("resnet")
    Registry(make_team().member).create("bert-large", task="translation")

    for words in ("BERT", " translation  bert"):
        found = team.viewer.web.get("/models/", params={"q": words})
        assert texts_of(found, ".subject a") == ["bert"]


@pytest.mark.parametrize("name", ["Llama 3 (8B)", "7b", "模型", "x" * 80])
def test_a_model_of_any_name_can_be_deployed(team, name):
    registry = Registry(team.member)
    registry.create(name)
    registry.add(name)
    path = RegisteredModel.objects.get(namespace=team.namespace).versions.get().get_absolute_url()
    page = BeautifulSoup(team.member.web.get(path).text, "html.parser")
    filled = dict(parse_qsl(urlsplit(page.select_one("a[href*=custom-serving]")["href"]).query))

    service = team.member.submit(**filled, restApiPort=80, **NOWHERE)

    assert service["id"] in team.member.web.get(path).text
