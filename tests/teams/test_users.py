from datetime import datetime, timedelta
from unittest.mock import patch

import pytest
from django.contrib.auth.tokens import PasswordResetTokenGenerator

from teams import sign_in
from tests.support.html import text_of
from tests.support.people import assert_closes, unique

PASSWORD = "plums-in-the-icebox"


@pytest.fixture
def admin(person):
    return person("admin", is_superuser=True)


def invite(admin, **fields):
    response = admin.api.post("users/", json={"username": f"Ada-{unique()}", **fields})
    assert response.status_code == 201, response.text
    return response.json()


def accept(visitor, link, password=PASSWORD):
    return visitor.post_form(link, new_password1=password, new_password2=password)


def test_an_invitation_survives_previews_and_a_weak_password_and_then_works_once(admin, visitor):
    invited, preview, ada, late = invite(admin), visitor(), visitor(), visitor()
    link = invited["link"]

    assert preview.head(link).status_code == preview.get(link).status_code == 200
    assert preview.get("/jobs/").status_code == 302
    assert "too short" in accept(ada, link, "short").text
    assert accept(ada, link).status_code == 302

    assert invited["username"] in ada.get("/").text
    assert accept(late, link).status_code == 403
    assert "link" not in admin.api.get(f"users/{invited['username']}/").json()
    assert late.sign_in(invited["username"].upper(), PASSWORD).headers["Location"] == "/"


def test_changing_a_password_needs_the_old_one_and_ends_other_sessions(person, visitor):
    ada, here = person("ada", password=PASSWORD), visitor()
    elsewhere = ada.socket("/ws/jobs/")
    here.sign_in(ada.name, PASSWORD)
    new = {"new_password1": "so-sweet-and-so-cold", "new_password2": "so-sweet-and-so-cold"}

    refused = here.post_form("/account/password/", old_password="a guess", **new)
    here.post_form("/account/password/", old_password=PASSWORD, **new)

    assert text_of(refused, ".form-hint").startswith("Your password must contain at least 10")
    assert_closes(elsewhere, 4403)
    assert here.get("/jobs/").status_code == 200


def test_an_invitation_outlasts_a_corrected_address(admin, visitor):
    made = admin.api.post("users/", json={"username": unique()}).json()

    changes = {"email": f"{unique()}@example.com"}
    admin.api.patch(f"users/{made['username']}/", json=changes).raise_for_status()

    assert visitor().get(made["link"]).status_code == 200


def test_an_invitation_is_no_link_that_signs_in_on_sight(admin, visitor):
    link = invite(admin)["link"].replace("/invitation/", "/welcome/")

    assert visitor().get(link).status_code == 403


def test_an_invitation_expires_after_three_days(person, visitor):
    def status_after(**age):
        then = datetime.now() - timedelta(**age)  # noqa: DTZ005 - Django uses local time
        with patch.object(PasswordResetTokenGenerator, "_now", return_value=then):
            link = sign_in.one_time_path(person("late").user, "teams:invitation")
        return visitor().get(link).status_code

    assert (status_after(hours=71), status_after(hours=73)) == (200, 403)


@pytest.mark.parametrize("field", ["username", "email", "kubernetesName"])
def test_two_users_cannot_be_mistaken_for_each_other(admin, field):
    first = invite(admin, email=f"{unique()}@example.com", kubernetesName=unique())
    same = f" {first[field] if field == 'kubernetesName' else first[field].upper()} "

    response = admin.api.post("users/", json={"username": unique(), field: same})

    assert response.status_code == 409
    assert first["username"] in response.json()["errors"][field][0]


@pytest.mark.parametrize(
    "name", ["", "a b", "a/b", "..", "=1+1", "a\0", "\u0430dmin", "a" * 151, 7]
)
def test_a_bad_user_name_is_refused_with_the_cause(admin, name):
    response = admin.api.post("users/", json={"username": name})

    assert response.status_code == 400
    assert list(response.json()["errors"]) == ["username"]


def test_the_form_keeps_what_was_typed(admin):
    response = admin.web.post("/users/", data={"username": "kept-name", "email": "not an address"})

    assert response.status_code == 400
    assert 'value="kept-name"' in response.text
    assert "not an email address" in text_of(response, ".invalid-feedback")


def test_a_change_leaves_the_other_fields_alone(admin):
    ada = invite(admin, email=f"{unique()}@example.com", isSiteAdmin=True)

    changed = admin.api.patch(f"users/{ada['username']}/", json={"isActive": False}).json()

    assert (changed["email"], changed["isSiteAdmin"], changed["isActive"]) == (
        ada["email"],
        True,
        False,
    )


def test_nobody_promotes_themselves_or_claims_a_kubernetes_name(person):
    ada = person("ada")

    for change in ({"isSiteAdmin": True}, {"kubernetesName": "kubernetes-admin"}):
        assert ada.api.patch(f"users/{ada.name}/", json=change).status_code == 403


def test_deactivating_ends_sockets_sessions_and_tokens_until_activated(admin, person):
    ada = person("ada")
    socket = ada.socket("/ws/jobs/")

    admin.web.post(f"/users/{ada.name}/deactivate/")

    assert_closes(socket, 4403)
    assert (ada.web.get("/jobs/").status_code, ada.api.get("jobs/").status_code) == (302, 401)
    admin.web.post(f"/users/{ada.name}/activate/")
    assert ada.api.get("jobs/").status_code == 200


def test_demoting_a_site_admin_ends_their_sockets(admin, person):
    other = person("other", is_superuser=True)
    socket = other.socket("/ws/jobs/")

    admin.api.patch(f"users/{other.name}/", json={"isSiteAdmin": False})

    assert_closes(socket, 1012)


def test_a_reset_ends_every_way_in_and_gives_a_new_one(admin, person, visitor):
    ada = person("ada")
    earlier = admin.api.post(f"users/{ada.name}/reset/").json()["link"]
    ada.user.refresh_from_db()
    socket, api = ada.socket("/ws/jobs/"), ada.api

    link = admin.api.post(f"users/{ada.name}/reset/").json()["link"]

    assert_closes(socket, 4403)
    assert (ada.web.get("/jobs/").status_code, api.get("jobs/").status_code) == (302, 401)
    assert (visitor().get(earlier).status_code, visitor().get(link).status_code) == (403, 200)


def test_an_admin_cannot_lock_themselves_out_by_a_reset(admin):
    assert admin.api.post(f"users/{admin.name}/reset/").status_code == 409


def test_a_name_with_a_null_byte_is_nobodys(team):
    # On SQLite, a comparison that ignores case would also ignore all that follows the byte.
    assert team.admin.api.get(f"users/{team.member.name}%00x/").status_code == 404
