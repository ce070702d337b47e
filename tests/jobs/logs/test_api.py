from core import live
from tests.support.logs import log_of
from tests.support.waiting import eventually

TAKING_TURNS = (
    "python3 -uc 'import os, time\n"
    'for n in range(30): print(time.time(), os.environ["RANK"], n); time.sleep(0.02)\''
)


def test_all_ranks_are_merged_by_time_unless_one_is_chosen(team):
    job = team.member.wait_for(team.submit(workers=2, command=TAKING_TURNS), status="SUCCEEDED")

    rows = [row.split() for row in log_of(team.viewer, job, timestamps=True).splitlines()]

    assert [row[0] for row in rows] == sorted(row[0] for row in rows)
    for rank in "01":
        own = [row[3:] for row in rows if row[1] == f"[worker-{rank}]"]
        assert own == [[rank, str(n)] for n in range(30)]
    for pod in ("worker-1", job["instances"][1]["name"]):
        assert log_of(team.viewer, job, pod=pod, tail=1).split()[1:] == ["1", "29"]


def test_choices_narrow_the_log_and_bad_ones_are_named(team):
    job = team.member.wait_for(team.submit(command="seq 99999; printf End"), status="SUCCEEDED")
    whole = "".join(f"{n}\n" for n in range(1, 100_000)) + "End\n"

    for query, expected in [
        ({}, whole),
        ({"tail": 2}, "99999\nEnd\n"),
        ({"tail": 50_001}, whole[whole.index("50000") :]),
        ({"tail": 0}, ""),
        ({"search": "eND"}, "End\n"),
        ({"since": "1H 30m", "tail": 1}, "End\n"),
        ({"since": "2999-01-01T00:00:00 08:00"}, ""),
        ({"since": "0001-01-01", "follow": True}, whole),
        ({"previous": True}, "[GPUDeck] Container “main” has not restarted: no previous run.\n"),
    ]:
        assert (log_of(team.member, job, **query) == expected) is True, query
    for field, value in [("tail", -1), ("since", "soon"), ("pod", "x"), ("container", "x")]:
        reply = team.member.api.get(f"jobs/{job['id']}/logs/", params={field: value})
        assert (reply.status_code, list(reply.json()["errors"])) == (400, [field])


def test_a_log_is_plain_text_whatever_is_accepted_and_only_for_the_team(team):
    job = team.member.wait_for(team.submit(command="echo '<html>'"), status="SUCCEEDED")
    path = f"jobs/{job['id']}/logs/"

    for accept in ("text/plain", "text/html", "application/json", "image/png"):
        reply = team.viewer.api.get(path, headers={"Accept": accept})
        assert (reply.text, reply.headers["Content-Type"]) == (
            "<html>\n",
            "text/plain; charset=utf-8",
        )
        assert reply.headers["X-Content-Type-Options"] == "nosniff"
        assert team.outsider.api.get(path, headers={"Accept": accept}).status_code == 404
    assert team.member.api.get(path, headers={"Authorization": ""}).status_code == 401
    operation = team.member.api.get("schema/?format=json").json()["paths"][
        "/api/v1/jobs/{id}/logs/"
    ]
    assert list(operation["get"]["responses"]["200"]["content"]) == ["text/plain"]


def test_following_starts_before_the_pod_and_ends_with_the_job(team):
    job = team.submit(command="echo one; sleep 0.3; printf two")

    lines = log_of(team.member, job, follow=True).splitlines()

    assert [line for line in lines if not line.startswith("[GPUDeck]")] == ["one", "two"]


def test_following_ends_when_the_reader_leaves_the_team(team):
    job = team.submit(command="while echo secret; do sleep 0.05; done")

    with team.viewer.api.stream("GET", f"jobs/{job['id']}/logs/?follow=true") as reply:
        lines = reply.iter_lines()
        assert "secret" in lines
        team.row.memberships.filter(user=team.viewer.user).delete()
        live.publish([team.viewer.user.topic])

        assert list(lines)[-1] == "[GPUDeck] You may no longer read this log."


def test_a_pod_that_has_not_started_says_why(team):
    job = team.submit(gpuCount=100)

    assert eventually(lambda: "Insufficient nvidia.com/gpu" in log_of(team.member, job))


def test_a_failed_init_container_is_pointed_to(team, apply):
    sync = {"name": "sync", "image": "git", "command": ["sh", "-c", "echo no repo; exit 128"]}
    job = team.member.wait_for(apply("true", {"initContainers": [sync]}), status="FAILED")

    assert "See the log of init container “sync”" in log_of(team.member, job)
    assert log_of(team.member, job, container="sync") == "no repo\n"
