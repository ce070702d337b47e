import json
from base64 import b64decode

from playwright.sync_api import expect

from cluster.resources import NAMESPACES
from teams.guard_rails.secrets import SECRETS
from tests.support.objects import names_in
from tests.support.people import unique
from tests.support.storage import is_in_database_files


def add(who, team, **secret):
    return who.api.post(f"teams/{team.namespace}/secrets/", json=secret)


def stored(kube, team, name):
    data = kube.get(SECRETS, team.namespace, name)["data"]
    return {key: b64decode(value).decode() for key, value in data.items()}


def test_a_secret_added_on_the_page_lives_only_in_kubernetes(team, kube, browse):
    page = browse(team.member, f"/teams/{team.namespace}/secrets/")
    page.get_by_label("Name").fill("Hub")
    page.get_by_label("Variable").fill("HF_TOKEN")
    page.get_by_label("Value").fill("hf_never-shown")
    page.get_by_role("button", name="Add the secret").click()

    expect(page.get_by_role("cell", name="hub HF_TOKEN")).to_be_visible()
    assert stored(kube, team, "hub") == {"HF_TOKEN": "hf_never-shown"}
    assert "never-shown" not in page.content()
    assert not is_in_database_files("never-shown")
    page.goto("/jobs/new/")
    expect(page.locator("#suggest-secret-keys option")).to_have_attribute("value", "hub/HF_TOKEN")


def test_each_kind_has_the_shape_that_its_reader_wants(team, kube):
    login = {"username": "me", "password": "pw"}
    add(team.member, team, kind="Registry", name="images", server="registry.example", **login)
    add(team.member, team, kind="git", name="code", **login)
    add(team.member, team, kind="ssh", name="ssh")

    docker = json.loads(stored(kube, team, "images")[".dockerconfigjson"])
    assert b64decode(docker["auths"]["registry.example"]["auth"]) == b"me:pw"
    assert stored(kube, team, "code") == login
    assert stored(kube, team, "ssh")["id_rsa.pub"].startswith("ssh-rsa ")


def test_someone_elses_secret_is_neither_replaced_nor_adopted(team, kube):
    metadata = {"name": "theirs", "namespace": team.namespace}
    kube.create(SECRETS, SECRETS.manifest(metadata, stringData={"A": "kept"}))

    assert add(team.member, team, name="theirs", key="A", value="new").status_code == 409
    assert team.lead.api.delete(f"teams/{team.namespace}/secrets/theirs/").status_code == 404
    assert stored(kube, team, "theirs") == {"A": "kept"}


def test_a_secret_is_deleted_by_whoever_added_it_or_an_admin(team, kube):
    add(team.member, team, name="mine", key="A", value="b")
    path = f"teams/{team.namespace}/secrets/mine/"

    assert team.teammate.api.delete(path).status_code == 403
    assert team.member.api.delete(path).status_code == 204
    assert names_in(kube, SECRETS, team.namespace) == []


def test_a_team_that_adopts_a_namespace_gets_its_secrets_but_not_its_grants(team, kube):
    api, name = team.admin.api, f"made-{unique()}"
    api.post("teams/", json={"name": name})
    api.post(f"teams/{name}/secrets/", json={"name": "kept", "key": "A", "value": "b"})
    api.put(f"teams/{name}/grants/", json={"privileged": True}).raise_for_status()

    api.delete(f"teams/{name}/").raise_for_status()
    api.post("teams/", json={"name": name}).raise_for_status()

    labels = kube.get(NAMESPACES, "", name)["metadata"]["labels"]
    assert labels["pod-security.kubernetes.io/enforce"] == "baseline"
    assert api.delete(f"teams/{name}/secrets/kept/").status_code == 204
