import re
from datetime import timedelta

import pytest
from django.utils import timezone

from teams.models import User
from tests.support.people import unique


def status_with(visitor, secret):
    return visitor().get("/api/v1/jobs/", headers={"Authorization": f"Bearer {secret}"}).status_code


def test_a_token_is_shown_once_and_works_until_revoked(person, visitor):
    ada = person("ada")

    page = ada.web.post("/account/tokens/", data={"name": "Laptop", "days": 7})

    secret = re.search(r"gpudeck_[-\w]{43}", page.text)[0]
    assert "no-store" in page.headers["Cache-Control"]
    assert secret not in ada.web.get("/account/tokens/").text
    assert status_with(visitor, secret) == 200
    (listed,) = ada.web.get("/api/v1/tokens/").json()["results"]
    assert listed["lastUsedOn"]
    assert secret not in str(listed)
    ada.web.post(f"/account/tokens/{listed['id']}/revoke/")
    assert status_with(visitor, secret) == 401


def test_a_token_cannot_make_one_that_outlives_it(person):
    api = person("ada").api
    (parent,) = api.get("tokens/").json()["results"]

    child = api.post("tokens/", json={"name": "forever", "days": 366}).json()

    assert child["expiresAt"] == parent["expiresAt"]


def test_tokens_pause_while_someone_from_the_identity_provider_stays_away(person):
    ada, local = person("ada", sso_identity=unique()), person("local")

    def signed_in(days_ago):
        both = User.objects.filter(pk__in=[ada.user.pk, local.user.pk])
        both.update(last_login=timezone.now() - timedelta(days=days_ago))

    signed_in(days_ago=15)
    refused = ada.api.get("jobs/")

    assert refused.status_code == 401
    assert "has not signed in for 14 days. Sign in at http" in refused.json()["detail"]
    assert local.api.get("jobs/").status_code == 200
    signed_in(days_ago=13)
    assert ada.api.get("jobs/").status_code == 200


@pytest.mark.parametrize("days", [0, -1, 367, 10**20, "soon"])
def test_every_token_expires(person, days):
    response = person("ada").api.post("tokens/", json={"name": "ci", "days": days})

    assert list(response.json()["errors"]) == ["days"]


def test_only_site_admins_list_the_tokens_of_others(person):
    ada = person("ada")
    ada.api.post("tokens/", json={"name": "ci"})
    hers = f"tokens/?user={ada.name}"

    assert person("bo").api.get(hers).status_code == 403
    assert person("admin", is_superuser=True).api.get(hers).json()["results"][0]["name"] == "ci"
