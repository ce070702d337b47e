from concurrent.futures import ThreadPoolExecutor

import pytest

from models_registry.mlflow.calls import CALLS
from teams.access import Role
from teams.models import AuditEntry
from tests.support.registry import Registry

ANYTHING = {
    "name": "bert",
    "version": "1",
    "new_name": "other",
    "source": "s3://b",
    "key": "k",
    "value": "v",
    "alias": "champion",
    "stage": "Staging",
    "description": "changed",
}


@pytest.fixture
def member(team):
    registry = Registry(team.member)
    registry.create("bert")
    registry.add("bert")
    return registry


def error_of(response):
    return response.status_code, response.json()["error_code"]


def test_viewers_only_read_and_outsiders_learn_nothing(team, member):
    member.do("POST", "registered-models/alias", **ANYTHING)
    before = member.do("GET", "registered-models/search")
    viewer, outsider = Registry(team.viewer, team.namespace), Registry(team.outsider)

    for call, methods in CALLS.items():
        for method in methods:
            reads = method == "GET" or "get-" in call
            assert viewer.ask(method, call, **ANYTHING).status_code == (200 if reads else 403), call
            known = outsider.ask(method, call, **ANYTHING).text
            assert known == outsider.ask(method, call, **ANYTHING | {"name": "none"}).text.replace(
                "none", "bert"
            )
            assert team.namespace not in known

    assert member.do("GET", "registered-models/search") == before


def test_it_takes_a_token_as_bearer_or_password_and_never_a_session(team, member, visitor):
    url, stranger = "/api/2.0/mlflow/registered-models/get?name=bert", visitor()

    assert stranger.get(url, auth=("anyone", member.token)).status_code == 200
    for refused in (
        stranger.get(url, auth=("anyone", "wrong")),
        stranger.get(url, headers={"Authorization": "Basic a"}),
        team.member.web.get(url),
    ):
        assert error_of(refused) == (401, "UNAUTHENTICATED")


def test_someone_in_two_teams_says_which_one_they_mean(team, member, make_team):
    other = make_team()
    Registry(other.member).create("bert")
    assert member.names() == ["bert"]
    assert Registry(team.member, other.namespace).ask("GET", "x").status_code == 403
    other.row.memberships.create(user=team.member.user, role=Role.MEMBER)

    ambiguous = member.ask("DELETE", "registered-models/delete", name="bert")
    untagged = member.ask("POST", "registered-models/create", name="gpt")
    member.create("gpt", **{"gpudeck.team": other.namespace})

    for refused in (ambiguous, untagged):
        assert error_of(refused) == (400, "INVALID_PARAMETER_VALUE")
        assert team.namespace in refused.text
        assert other.namespace in refused.text
    assert Registry(other.member).names() == ["bert", "gpt"]
    assert Registry(team.member, team.namespace).add("bert") == 2
    assert Registry(team.member, other.namespace).add("bert") == 1


def test_a_number_is_never_given_twice(member):
    with ThreadPoolExecutor(8) as pool:
        numbers = sorted(pool.map(member.add, ["bert"] * 16))
    assert numbers == list(range(2, 18))

    member.do("DELETE", "model-versions/delete", name="bert", version=17)
    assert member.add("bert") == 18

    member.do("DELETE", "registered-models/delete", name="bert")
    member.create("next")
    member.add("next")
    renamed = member.ask("POST", "registered-models/rename", name="next", new_name="bert")
    assert "up to 18" in renamed.text
    member.create("bert")
    assert member.add("bert") == 19


def test_only_its_maker_or_a_team_admin_deletes_a_version_and_it_is_audited(team, member):
    for person, status in ((team.teammate, 403), (team.lead, 200)):
        asked = Registry(person).ask("DELETE", "model-versions/delete", name="bert", version=1)
        assert asked.status_code == status

    entries = AuditEntry.objects.filter(namespace=team.namespace, action="model.version.delete")
    assert list(entries.order_by("pk").values_list("actor", "subject", "is_refused")) == [
        (team.teammate.name, "bert v1", True),
        (team.lead.name, "bert v1", False),
    ]


def test_tags_are_text_whatever_they_look_like(member):
    tags = {"1": "true", "größe": "null", "a.b": "1.0", "list": '["x"]'}
    member.create("tagged", **tags)

    for key, value in tags.items():
        assert member.names(filter=f"tags.`{key}` = '{value}'") == ["tagged"]
        assert member.names(filter=f"tags.`{key}` != '{value}'") == []


def test_bad_input_is_named_and_changes_nothing(member):
    before = member.do("GET", "registered-models/search")

    for method, call, given, named in [
        ("POST", "registered-models/create", {"name": "a/b"}, "a/b"),
        ("POST", "registered-models/create", {"name": "a", "description": "\0"}, "NUL"),
        ("POST", "registered-models/create", {"name": "a", "tags": [{"key": "<"}]}, "“<”"),
        ("POST", "model-versions/create", {"name": "bert"}, "source"),
        ("POST", "model-versions/create", {"name": "bert", "source": "models:/no/1"}, "models:/no"),
        ("POST", "model-versions/create", {"name": "bert", "source": "models:/bert@a"}, "number"),
        ("POST", "registered-models/alias", ANYTHING | {"alias": "V2"}, "reserved"),
        ("POST", "model-versions/transition-stage", ANYTHING | {"stage": "live"}, "Production"),
        ("GET", "model-versions/get", {"name": "bert", "version": "9" * 30}, "version"),
        ("GET", "model-versions/search", {"filter": "name = 'a' OR"}, "OR"),
        ("GET", "model-versions/search", {"filter": "name = '\0'"}, "NUL"),
        ("GET", "model-versions/search", {"order_by": "size"}, "size"),
        ("GET", "model-versions/search", {"page_token": "-1"}, "page_token"),
        ("GET", "registered-models/search", {"max_results": 1001}, "1,000"),
    ]:
        response = member.ask(method, call, **given)
        assert error_of(response) == (400, "INVALID_PARAMETER_VALUE")
        assert named in response.json()["message"]

    assert error_of(member.ask("GET", "runs/get")) == (404, "ENDPOINT_NOT_FOUND")
    assert member.ask("GET", "").status_code == 404
    assert member.do("GET", "registered-models/search") == before
