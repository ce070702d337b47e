from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import pytest
from playwright.sync_api import expect

from cluster.errors import NotFound, Unreachable
from cluster.gateway import Kubernetes
from cluster.resources import NAMESPACES
from jobs.kinds.batch import JOBS
from teams import teams
from teams.inputs import MemberInput, TeamInput
from teams.models import Team
from tests.support.html import text_of
from tests.support.objects import names_in
from tests.support.people import assert_closes, unique


@pytest.fixture
def admin(person):
    return person("admin", is_superuser=True)


def roles_in(who, namespace):
    members = who.api.get(f"teams/{namespace}/").json()["members"]
    return {member["username"]: member["role"] for member in members}


def test_a_new_team_gets_a_guarded_namespace_and_its_members(admin, person, kube):
    ada, suffix = person("ada"), unique()
    members = [{"username": ada.name.upper(), "role": "Admin"}]

    response = admin.api.post("teams/", json={"name": f" Vision_Lab {suffix} ", "members": members})

    assert response.status_code == 201
    labels = kube.get(NAMESPACES, "", f"vision-lab-{suffix}")["metadata"]["labels"]
    assert labels["pod-security.kubernetes.io/enforce"] == "baseline"
    assert labels["app.kubernetes.io/managed-by"] == "gpudeck"
    assert roles_in(ada, f"vision-lab-{suffix}") == {ada.name: "admin"}


def test_an_existing_namespace_is_adopted_untouched(admin, kube):
    labels = {"arena.kubeflow.org/isolate-user": "true"}
    before = kube.create(NAMESPACES, NAMESPACES.manifest({"name": unique(), "labels": labels}))
    name = before["metadata"]["name"]

    team = admin.api.post("teams/", json={"name": unique(), "namespace": name.upper()}).json()

    assert (team["namespace"], team["isIsolated"]) == (name, True)
    assert kube.get(NAMESPACES, "", name) == before


def test_reserved_taken_and_malformed_names_are_refused(team):
    for given, field, cause in [
        ({"namespace": "kube-system"}, "namespace", "reserved for Kubernetes"),
        ({"name": "Kube New"}, "namespace", "reserved for Kubernetes"),
        ({"namespace": "gpudeck"}, "namespace", "reserved for GPUDeck"),
        ({"namespace": team.namespace}, "namespace", "belongs to the team"),
        ({"name": team.namespace.upper(), "namespace": unique()}, "name", "already is a team"),
        ({"namespace": "../pods"}, "namespace", "letters, digits and hyphens"),
        ({"name": "视觉"}, "namespace", "Give one"),
        ({"name": " "}, "name", "required"),
    ]:
        response = team.admin.api.post("teams/", json={"name": unique(), **given})

        assert cause in response.json()["errors"][field][0]


def test_an_unknown_member_leaves_no_team_and_no_namespace(admin, kube):
    name = unique()

    response = admin.api.post("teams/", json={"name": name, "members": [{"username": "nobody"}]})

    assert "no user “nobody”" in response.json()["detail"]
    assert admin.api.get(f"teams/{name}/").status_code == 404
    with pytest.raises(NotFound):
        kube.get(NAMESPACES, "", name)


def test_a_namespace_that_cannot_be_created_leaves_no_team(admin):
    given = TeamInput(name=unique(), members=[MemberInput(username=admin.name)])

    with (
        patch.object(Kubernetes, "create", side_effect=Unreachable("")),
        pytest.raises(Unreachable),
    ):
        teams.create(admin.user, given)

    assert not Team.objects.filter(name=given.name).exists()


def test_of_simultaneous_creations_one_wins(admin, kube):
    name, api = unique(), admin.api

    with ThreadPoolExecutor(6) as pool:
        replies = pool.map(lambda _: api.post("teams/", json={"name": name}), range(6))

    assert sorted(reply.status_code for reply in replies) == [201, *[409] * 5]
    assert kube.get(NAMESPACES, "", name)["status"]["phase"] == "Active"


def test_deleting_a_team_ends_access_and_keeps_its_namespace_and_jobs(team, kube):
    job = team.submit(gpuCount=100)
    socket = team.member.socket(f"/ws/jobs/{job['id']}/")

    assert team.admin.api.delete(f"teams/{team.namespace}/").status_code == 204

    assert_closes(socket, 4403)
    assert team.member.jobs() == []
    assert names_in(kube, JOBS, team.namespace) == [job["name"]]
    assert team.admin.job(job)["owner"] == team.member.name


def test_a_pasted_list_is_read_as_people_write_it(team, person):
    email = f"{unique()}@example.com"
    ada, bo = person("ada", email=email).name, person("bo").name
    lead = team.lead

    for pasted in [
        f"{ada},{bo}",
        f"\ufeff{ada.upper()}\r\n\r\n {bo}\t\r\n",
        f"@{ada}\N{NO-BREAK SPACE}@{bo}; {ada}",
        f'"Example, Ada" <{email.upper()}>; {bo},',
        f"{bo}, Ada Example <{email}>",
        f"- {ada}\n- '{bo}'",
    ]:
        team.row.memberships.exclude(user=lead.user).delete()

        lead.web.post(f"/teams/{team.namespace}/", data={"usernames": pasted, "role": "viewer"})

        assert roles_in(lead, team.namespace) == {ada: "viewer", bo: "viewer", lead.name: "admin"}


def test_a_list_with_a_typo_adds_nobody_and_is_kept(team):
    pasted = f"{team.outsider.name}\nadda"

    response = team.lead.web.post(
        f"/teams/{team.namespace}/", data={"usernames": pasted, "role": "member"}
    )

    assert "no user “adda”" in text_of(response, ".invalid-feedback")
    assert text_of(response, "textarea").strip() == pasted
    assert list(roles_in(team.lead, team.namespace)) == [team.lead.name]


@pytest.mark.parametrize("filler", ["\n", " ", ',"', ",<a"])
def test_a_list_of_nothing_but_punctuation_is_refused(team, filler):
    pasted = f"x{filler * 60_000}x"

    response = team.lead.web.post(
        f"/teams/{team.namespace}/", data={"usernames": pasted, "role": "member"}
    )

    assert response.status_code == 400


def test_adding_someone_again_does_not_demote_them(team):
    body = {"usernames": [team.lead.name], "role": "viewer"}

    assert team.lead.api.post(f"teams/{team.namespace}/members/", json=body).is_success

    assert roles_in(team.lead, team.namespace) == {team.lead.name: "admin"}


def test_demoting_and_removing_a_member_end_their_sockets(team):
    page = f"/ws/jobs/{team.submit(gpuCount=100)['id']}/"
    member = f"teams/{team.namespace}/members/{team.member.name}/"

    socket = team.member.socket(page)
    team.lead.api.patch(member, json={"role": "viewer"})
    assert_closes(socket, 1012)

    socket = team.member.socket(page)
    team.lead.api.delete(member)
    assert_closes(socket, 4403)


def test_leading_one_team_gives_no_say_in_another(team, make_team):
    other = make_team()
    team.row.memberships.create(user=other.lead.user, role=1)

    response = other.lead.api.patch(
        f"teams/{team.namespace}/members/{other.lead.name}/", json={"role": "admin"}
    )

    assert response.status_code == 403


def test_an_admin_makes_a_team_and_invites_someone_into_it(admin, browse):
    team, username = f"speech-{unique()}", f"ada-{unique()}"
    page = browse(admin, "/users/")
    page.get_by_label("User name").fill(username)
    page.get_by_role("button", name="Create the link").click()
    link = page.get_by_label("Sign-in link").input_value()
    page.get_by_role("link", name="Add them to a team").click()
    page.get_by_label("Name", exact=True).fill(team)
    page.get_by_role("button", name="Create the team").click()
    page.get_by_label("User names or email addresses").fill(username)
    page.get_by_role("button", name="Add", exact=True).click()
    page.get_by_role("button", name=f"Change {username}").click()
    page.get_by_role("button", name="Make viewer").click()
    expect(page.get_by_text("now has the role viewer")).to_be_visible()

    hers = browse(path=link)
    for field in hers.locator("[type=password]").all():
        field.fill("plums-in-the-icebox")
    hers.get_by_role("button", name="Set the password and sign in").click()
    hers.get_by_role("link", name="Teams", exact=True).click()

    expect(hers.get_by_role("row", name=team)).to_contain_text("Viewer")
