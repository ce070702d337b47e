import pytest
from django.utils import timezone

from teams import sign_in
from teams.models import Token


@pytest.fixture
def stranger(visitor):
    return visitor()


def test_strangers_are_sent_to_sign_in(stranger):
    page = stranger.get("/jobs/?q=a")
    fragment = stranger.get(
        "/jobs/", headers={"HX-Request": "true", "HX-Current-URL": f"{stranger.base_url}/jobs/"}
    )

    assert page.headers["Location"] == "/sign-in/?next=/jobs/%3Fq%3Da"
    assert fragment.headers["HX-Redirect"] == "/sign-in/?next=/jobs/"
    assert stranger.get("/api/v1/jobs/").status_code == 401
    assert stranger.get("/api/v1/schema/").status_code == 401


def test_the_link_of_the_latest_start_signs_in_once(stranger):
    earlier, latest = sign_in.start_path(), sign_in.start_path()

    assert stranger.get(earlier).status_code == 403
    assert stranger.get(latest, follow_redirects=True).status_code == 200
    stranger.cookies.clear()
    assert stranger.get(latest).status_code == 403


def test_five_wrong_passwords_pause_sign_in_for_that_name_from_anywhere(person, visitor):
    name = person("ada", password="plums-in-the-icebox").name

    for _ in range(5):
        assert "is wrong" in visitor().sign_in(name, "a guess").text

    assert "Too many failed attempts" in visitor().sign_in(name.upper(), "plums-in-the-icebox").text


def test_one_address_gets_thirty_attempts_a_minute_whatever_it_claims(visitor):
    stranger, statuses = visitor(), []

    for number in range(31):
        stranger.headers["X-Forwarded-For"] = f"192.0.2.{number}"
        statuses.append(stranger.sign_in("", "").status_code)

    assert statuses == [*[200] * 30, 429]
    assert visitor().sign_in("", "").status_code == 200


def test_a_post_from_another_site_is_refused(person):
    response = person("user").web.post("/sign-out/", headers={"X-CSRFToken": ""})

    assert response.status_code == 403


def test_the_token_command_prints_a_working_token_and_stores_only_its_digest(
    stack, person, stranger
):
    user = person("user").user

    secret = stack.run("token", user.username).stdout.strip()

    assert stranger.get("/api/v1/jobs/", headers={"Authorization": f"Bearer {secret}"}).is_success
    assert secret not in str(list(Token.objects.values()))


def test_the_token_command_names_an_unknown_user(stack):
    result = stack.run("token", "nobody")

    assert result.returncode == 1
    assert "no active user named nobody" in result.stderr


def test_an_expired_token_says_so(person):
    user = person("user")
    api = user.api
    user.user.tokens.update(expires_at=timezone.now())

    response = api.get("jobs/")

    assert response.status_code == 401
    assert "expired" in response.json()["detail"]
