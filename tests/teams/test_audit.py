import csv
import io
from datetime import UTC, datetime

from teams.models import AuditEntry
from tests.support.html import texts_of
from tests.support.people import unique


def entries(who, **filters):
    return who.api.get("audit/", params=filters).raise_for_status().json()["results"]


def exported(who, **filters):
    text = who.api.get("audit/export/", params=filters).content.decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text, newline="")))


def test_submissions_and_refusals_are_recorded_without_their_contents(team):
    job = team.submit(gpuCount=100, command="echo hush-hush", envs={"API_KEY": "hush-hush"})
    team.viewer.api.post(f"jobs/{job['id']}/stop/")
    team.member.web.post(f"/jobs/{job['id']}/delete/")

    log = entries(team.lead)

    assert [(e["actor"], e["action"], e["subject"], e["isRefused"]) for e in log] == [
        (team.member.name, "job.delete", job["name"], False),
        (team.viewer.name, "job.stop", job["name"], True),
        (team.member.name, "job.submit", job["name"], False),
    ]
    assert {entry["address"] for entry in log} == {"127.0.0.1"}
    assert "hush-hush" not in str(log)


def test_links_and_tokens_are_not_recorded(person):
    admin = person("admin", is_superuser=True)
    link = admin.api.post("users/", json={"username": unique()}).json()["link"]
    token = admin.api.post("tokens/", json={"name": "ci"}).json()["token"]

    log = entries(admin, actor=admin.name.upper())

    assert [entry["action"] for entry in log[:2]] == ["token.create", "user.create"]
    assert token not in str(log)
    assert link.split("/")[-2] not in str(log)


def test_each_of_a_new_teams_members_has_an_entry(team):
    names, namespace = [team.member.name, team.viewer.name], unique()
    members = [{"username": name} for name in names]

    team.admin.api.post("teams/", json={"name": namespace, "members": members}).raise_for_status()

    added = AuditEntry.objects.filter(namespace=namespace, action="member.add")
    assert sorted(added.values_list("subject", flat=True)) == sorted(names)


def test_the_address_cannot_be_set_by_a_header(person, visitor):
    admin, stranger = person("admin", is_superuser=True), visitor()
    lies = {"X-Forwarded-For": "192.0.2.1", "X-Real-IP": "192.0.2.1", "Forwarded": "for=192.0.2.1"}

    admin.api.post("tokens/", json={"name": "ci"}, headers=lies)
    stranger.headers.update(lies)
    stranger.sign_in("my-password-in-the-wrong-field", "x")

    assert entries(admin, actor=admin.name)[0]["address"] == "127.0.0.1"
    refusal = entries(admin, action="user.sign-in", refused=True)[0]
    assert refusal["address"] == stranger.address
    assert "wrong-field" not in str(refusal)


def test_a_team_admin_reads_only_their_teams_entries(team, make_team):
    other = make_team()
    other.submit(gpuCount=100)

    assert entries(team.lead, namespace=other.namespace) == exported(team.lead) == []


def test_the_log_is_searched_by_words_and_days(team):
    AuditEntry.objects.bulk_create(
        AuditEntry(
            at=datetime(2001, 3, day, hour, tzinfo=UTC),
            namespace=team.namespace,
            subject=subject,
            detail=detail,
        )
        for day, hour, subject, detail in [
            (1, 23, "ResNet", "100% full"),
            (2, 0, "resnet-2", "fine"),
            (2, 23, "bert", "Full"),
            (3, 0, "llama", "fine"),
        ]
    )

    def subjects(**filters):
        return [entry["subject"] for entry in entries(team.lead, **filters)]

    assert subjects(q="FULL resnet") == subjects(q="%") == ["ResNet"]
    assert subjects(since="2001-03-02", until="2001-03-02") == ["bert", "resnet-2"]
    assert subjects(until="2000-12-31") == subjects(since="9999-12-31") == []


def test_pages_and_the_export_leave_nothing_out(team):
    subjects = [f"job-{number}" for number in range(2050)]
    AuditEntry.objects.bulk_create(
        AuditEntry(namespace=team.namespace, subject=subject) for subject in reversed(subjects)
    )

    first = team.lead.web.get("/audit/")
    fiftieth = entries(team.lead)[49]["id"]
    second = team.lead.web.get(f"/audit/?before={fiftieth}")

    assert f'href="?before={fiftieth}"' in first.text
    shown = texts_of(first, ".prose-cell") + texts_of(second, ".prose-cell")
    assert [text.strip() for text in shown] == subjects[:100]
    assert [row["subject"] for row in exported(team.lead)] == subjects


def test_exported_cells_that_begin_like_a_formula_stay_text(person):
    admin = person("admin", is_superuser=True)
    names = ['=HYPERLINK("x","é")', "+1", "-1", "@SUM(A1)"]
    for name in names:
        admin.api.post("teams/", json={"name": name, "namespace": "kube-system"})

    rows = exported(admin, actor=admin.name, refused=True)

    assert [row["subject"] for row in reversed(rows)] == [f"'{name}" for name in names]
