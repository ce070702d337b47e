"""GPUDeck as a company runs it: behind HTTPS, with single sign-on. This one is read-only, too."""

from contextlib import ExitStack
from http.cookies import SimpleCookie
from urllib.parse import parse_qs, urlsplit

import pytest

from launcher import loopback
from tests.support.company import CLIENT_ADDRESS, PUBLIC_URL, Company, identity_provider, name_of
from tests.support.people import unique
from tests.support.stack import running


@pytest.fixture(scope="module")
def company(stack, kube, tmp_path_factory):
    port = loopback.free_port()
    with ExitStack() as cleanup:
        issuer, provider = cleanup.enter_context(identity_provider())
        deployment = running(
            tmp_path_factory.mktemp("company"),
            *("--port", str(port), "--kubeconfig", stack.kubeconfig, "--read-only"),
            GPUDECK_PUBLIC_URL=f"{PUBLIC_URL}/",
            GPUDECK_PROXY_COUNT="1",
            GPUDECK_SSO_ISSUER=issuer,
            GPUDECK_SSO_CLIENT_ID="gpudeck",
            GPUDECK_SSO_CLIENT_SECRET="example",
        )
        ready_url = cleanup.enter_context(deployment).ready_url
        company = Company(port, provider, kube, cleanup)
        company.enter_as_admin(ready_url)
        yield company


def test_links_and_cookies_follow_the_public_url(company):
    asked = parse_qs(urlsplit(company.to_provider(company.client())).query)

    assert company.invite()["link"].startswith(f"{PUBLIC_URL}/invitation/")
    assert company.admin.get("/api/v1/users/?page_size=1").json()["next"].startswith(PUBLIC_URL)
    assert asked["redirect_uri"] == [f"{PUBLIC_URL}/sign-in/sso/callback/"]
    assert asked["code_challenge_method"] == ["S256"]
    assert [cookie.secure for cookie in company.admin.cookies.jar] == [True, True]


def test_only_the_address_that_our_proxy_saw_is_believed(company):
    company.admin.post(
        "/api/v1/tokens/", json={"name": "ci"}, headers={"X-Forwarded-For": "192.0.2.1"}
    )

    (entry,) = company.admin.get("/api/v1/audit/?action=token.create").json()["results"]
    assert entry["address"] == CLIENT_ADDRESS


def test_the_last_active_site_admin_stays(company):
    deactivated = company.invite(isSiteAdmin=True)["username"]
    company.admin.patch(f"/api/v1/users/{deactivated}/", json={"isActive": False})

    for change in ({"isActive": False}, {"isSiteAdmin": False}):
        response = company.admin.patch("/api/v1/users/admin/", json=change)

        assert "last active site admin" in response.json()["detail"]
    assert company.admin.get("/users/").status_code == 200


def test_read_only_adopts_a_namespace_and_creates_none(company):
    adopted = company.team()

    refused = company.admin.post("/api/v1/teams/", json={"name": unique()})

    assert company.admin.get(f"/api/v1/teams/{adopted}/").status_code == 200
    assert "Choose an existing namespace" in refused.json()["errors"]["namespace"][0]
    assert "GPU quota" not in company.admin.get("/teams/").text


def test_groups_give_roles_anew_at_each_sign_in_and_leave_hand_made_ones(company):
    ada, staff, leads, speech = unique(), unique(), unique(), unique()
    vision = company.team(member=[staff], admin=[leads])
    audio, by_hand = company.team(viewer=[speech]), company.team(admin=[leads])

    browser, answer = company.sign_in(ada, groups=[staff, speech])
    assert (answer.headers["Location"], name_of(browser)) == ("/jobs/", ada)
    assert company.roles(ada) == {vision: "member", audio: "viewer"}

    company.admin.post(f"/api/v1/teams/{by_hand}/members/", json={"usernames": [ada]})
    company.sign_in(ada, groups=[staff, leads], preferred_username="renamed")
    assert company.roles(ada) == {vision: "admin", by_hand: "member"}

    company.sign_in(ada, groups=[])
    assert company.roles(ada) == {by_hand: "member"}


def test_the_provider_is_asked_again_within_half_a_day(company):
    staff = unique()
    company.team(member=[staff])

    _, answer = company.sign_in(unique(), groups=[staff])

    cookies = SimpleCookie("; ".join(answer.headers.get_list("Set-Cookie")))
    assert 0 < int(cookies["gpudeck_session"]["max-age"]) <= 12 * 60 * 60


def test_signing_on_is_what_keeps_a_token_working(company):
    browser, _ = company.sign_in(unique(), company.invite()["link"])
    browser.headers["X-CSRFToken"] = browser.cookies["gpudeck_csrf"]

    token = browser.post("/api/v1/tokens/", json={"name": "ci"}).json()["token"]

    assert company.client(Authorization=f"Bearer {token}").get("/api/v1/jobs/").status_code == 200


def test_a_change_to_a_teams_groups_applies_at_once(company):
    ada, group = unique(), f"CN={unique()},OU=Machine Learning"
    team = company.team(member=[group])
    company.sign_in(ada, groups=group)
    page = f"/teams/{team}/settings/"

    company.admin.post(page, data={"admin": "", "viewer": f"other\r\n\r\n {group} \r\n"})
    assert company.roles(ada) == {team: "viewer"}
    company.admin.post(page, data={"admin": "", "viewer": ""})
    assert company.roles(ada) == {}


def test_a_role_by_group_can_be_taken_away_until_the_next_sign_in(company):
    ada, group = unique(), unique()
    team = company.team(member=[group])
    company.sign_in(ada, groups=[group])

    page = company.admin.post(f"/teams/{team}/members/{ada}/remove/", follow_redirects=True)
    company.admin.patch(f"/api/v1/teams/{team}/", json={"ssoGroups": {"admin": [group]}})
    assert "next sign-in brings them back" in page.text
    assert company.roles(ada) == {}

    company.sign_in(ada, groups=[group])
    assert company.roles(ada) == {team: "admin"}
    assert company.admin.post(f"/api/v1/users/{ada}/reset/").json()["teams"] == []


def test_someone_in_no_mapped_group_is_refused_and_gets_no_account(company):
    stranger = unique()

    browser, answer = company.sign_in(stranger, groups=["canteen"])

    assert answer.status_code == 403
    assert "none of your groups belongs to a team" in answer.text
    assert browser.get("/jobs/").status_code == 302
    assert company.admin.get(f"/api/v1/users/{stranger}/").status_code == 404
    assert company.admin.get(f"/api/v1/audit/?refused=true&q={stranger}").json()["results"]


def test_leaving_the_last_group_or_being_deactivated_ends_sign_in(company):
    ada, group = unique(), unique()
    company.team(member=[group])
    company.sign_in(ada, groups=[group])

    assert company.sign_in(ada, groups=[])[1].status_code == 403
    assert company.roles(ada) == {}
    company.admin.patch(f"/api/v1/users/{ada}/", json={"isActive": False})
    assert "deactivated" in company.sign_in(ada, groups=[group])[1].text


def test_neither_a_name_nor_an_unverified_address_opens_a_local_account(company):
    group, email = unique(), f"{unique()}@example.com"
    company.team(member=[group])
    local = company.invite(email=email)["username"]

    _, by_name = company.sign_in(unique(), preferred_username="Admin", groups=[group])
    _, unverified = company.sign_in(unique(), email=email)
    verified, _ = company.sign_in(unique(), email=email.upper(), email_verified=True)
    _, second = company.sign_in(unique(), email=email, email_verified=True)

    assert "cannot tell that it is you" in by_name.text
    assert unverified.status_code == second.status_code == 403
    assert name_of(verified) == local


def test_an_invitation_ties_an_identity_to_its_user_until_a_reset(company):
    invited, subject = company.invite(), unique()

    first, _ = company.sign_in(subject, invited["link"])

    assert name_of(first) == name_of(company.sign_in(subject)[0]) == invited["username"]
    assert company.client().get(invited["link"]).status_code == 403
    assert first.get("/account/password/").status_code == 403
    company.admin.post(f"/api/v1/users/{invited['username']}/reset/")
    assert company.sign_in(subject)[1].status_code == 403


def test_sign_in_never_ends_on_another_site(company):
    _, answer = company.sign_in(unique(), company.invite()["link"], page="//elsewhere.test/")

    assert answer.headers["Location"] == "/"


def test_a_denial_at_the_provider_and_a_foreign_callback_are_explained(company):
    browser = company.client()
    denied = company.provider.post(company.to_provider(browser), data={"action": "deny"})
    granted = company.provider.post(company.to_provider(browser), data={"sub": unique()})

    assert "did not complete" in browser.get(denied.headers["Location"]).text
    assert "did not complete" in company.client().get(granted.headers["Location"]).text
