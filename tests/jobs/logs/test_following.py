import pytest
from websockets.exceptions import InvalidStatus

from cluster.resources import PODS
from jobs.logs import spool, view
from jobs.logs.lines import MISSING
from jobs.logs.query import LogQuery
from jobs.logs.roster import members_of
from jobs.logs.view import as_text
from jobs.models import Job
from tests.support.logs import Viewer, log_of
from tests.support.loops import in_the_loop
from tests.support.waiting import eventually


def at(second, text):
    return f"2027-01-02T07:00:{second:012.9f}Z {text}".encode()


async def text_of(chunks):
    return b"".join([chunk async for chunk in chunks]).decode()


def test_viewers_share_one_stream_and_outsiders_get_none(team, scripted):
    scripted.log.write(at(1, "past\n"))
    Viewer(team.member, scripted.job).until_line("past")
    eventually(lambda: scripted.log.followers)
    requests = len(scripted.log.requests)

    viewers = [Viewer(team.viewer, scripted.job, tail=n).until_current() for n in (0, 1, 1, 5)]
    scripted.log.write(at(2, "news\n"))

    assert [v.until_line("news").lines for v in viewers] == [["news"], *[["past", "news"]] * 3]
    assert log_of(team.member, scripted.job) == "past\nnews\n"
    assert (len(scripted.log.requests), scripted.log.followers) == (requests, 1)
    with pytest.raises(InvalidStatus):
        Viewer(team.outsider, scripted.job)


def test_a_broken_stream_loses_and_doubles_nothing(team, scripted):
    log, viewer = scripted.log, Viewer(team.member, scripted.job)
    log.write(at(1, "old\n") + at(10.0001, "tie\n") * 2 + at(9.9999, "back\n") + at(10.0001, "to"))
    viewer.until_line("back")
    eventually(lambda: log.followers)

    log.set(is_dead=True)
    log.break_streams()
    viewer.until_notice("cannot be read for now")
    log.write(b"rn\n" + at(9.9999, "back\n") + at(10.0001, "tie\n") + at(11, "no newline"))
    log.set(is_dead=False)
    viewer.until_line("torn")
    scripted.report("Succeeded", terminated={"exitCode": 0})
    eventually(lambda: log.break_streams() or not log.followers)

    lines = viewer.until_over().lines
    assert lines == ["old", "tie", "tie", "back", "torn", "back", "tie", "no newline"]
    assert viewer.header["notices"] == []


def test_lines_rotated_away_during_a_break_are_owned_up_to(team, scripted):
    scripted.log.write(at(1, "before\n"))
    viewer = Viewer(team.member, scripted.job).until_line("before")
    eventually(lambda: scripted.log.followers)

    scripted.log.set(text=at(30, "after\n"), breaks=1)

    assert viewer.until_line("after").lines[1].startswith("[GPUDeck] Lines may be missing")


def test_reconnecting_loses_and_doubles_nothing_and_a_stalled_viewer_delays_no_one(team):
    job = team.submit(workers=2, command="seq 150000")
    stalled, viewer = Viewer(team.member, job), Viewer(team.member, job, tail=10**6)

    for count in (1, 40_000, 160_000):
        viewer.until(lambda _, count=count: len(viewer.lines) >= count).reconnect()

    for reader in (viewer, stalled):
        lines = reader.until_over().lines
        for rank in ("[worker-0] ", "[worker-1] "):
            own = [int(line.removeprefix(rank)) for line in lines if line.startswith(rank)]
            assert (own == list(range(1, 150_001))) is True


def test_a_restart_is_followed_and_the_run_before_can_be_read_even_after_deletion(
    team, kube, apply
):
    command = (
        "[ -e /s/ran ] && echo second && exec sleep 600; touch /s/ran; echo first; sleep 1; false"
    )
    main = {"name": "main", "image": "x", "command": ["sh", "-c", command]}
    pod = {
        "containers": [main | {"volumeMounts": [{"name": "s", "mountPath": "/s"}]}],
        "volumes": [{"name": "s", "emptyDir": {}}],
        "restartPolicy": "OnFailure",
        "schedulingGates": [{"name": "until-viewed"}],
    }
    job = apply("", pod, backoffLimit=5)
    [held] = eventually(lambda: team.member.job(job)["instances"])
    viewer = Viewer(team.member, job, resume="").until_current()

    kube.patch(PODS, team.namespace, held["name"], {"spec": {"schedulingGates": None}})
    lines = viewer.until_line("second").lines

    assert lines == ["first", "[GPUDeck] Restart 1 of “main”.", "second"]
    assert log_of(team.member, job, previous=True) == "first\n"
    team.lead.api.delete(f"jobs/{job['id']}/").raise_for_status()
    eventually(lambda: team.member.job(job)["instances"][0]["status"] == "Deleted")
    assert log_of(team.member, job, previous=True) == "first\n"
    eventually(lambda: log_of(team.member, job) == "second\n")  # its end is saved after the pod's


def test_a_later_pod_is_picked_up(team, apply):
    job = apply("echo ran; sleep 0.5", completions=2, parallelism=1)

    lines = Viewer(team.member, job).until_over().lines

    newest = team.member.job(job)["instances"][0]["name"]
    assert (lines[0].split()[-1], *lines[1:]) == ("ran", f"[{newest}] ran")


def test_a_very_wide_job_is_followed_in_part_and_downloaded_whole(team, monkeypatch):
    job = team.member.wait_for(team.submit(workers=3, command="echo $RANK"), status="SUCCEEDED")
    row = Job.objects.get(pk=job["id"])
    monkeypatch.setattr(view, "MOST_PODS", 2)

    whole, part = (
        in_the_loop(text_of(as_text(row, members_of(row), LogQuery(follow=follow))))
        for follow in (False, True)
    )

    assert all(f"[worker-{rank}] {rank}\n" in whole for rank in range(3))
    assert "worker-2" not in part
    assert "2 of its 3 pods" in part


def test_a_stream_that_a_dead_node_leaves_open_ends_with_its_pod(team, scripted):
    scripted.log.write(at(1, "alive\n"))
    viewer = Viewer(team.member, scripted.job).until_line("alive")
    eventually(lambda: scripted.log.followers)

    scripted.remove_pod()

    assert viewer.until_notice("The end of this log is lost").lines == ["alive"]


def test_a_viewer_too_slow_even_for_the_spool_is_told_what_it_missed(team, monkeypatch):
    job = team.member.wait_for(team.submit(command="seq 200000"), status="SUCCEEDED")
    row = Job.objects.get(pk=job["id"])
    monkeypatch.setattr(spool, "FILE_BYTES", 1)
    monkeypatch.setattr(spool, "MOST_FILES", 3)

    async def read(members):
        slow, quick = (as_text(row, members, LogQuery(tail=tail)) for tail in (None, 1))
        first = await anext(slow)
        assert [chunk async for chunk in quick] == [b"200000\n"]
        return first.decode() + await text_of(slow)

    text = in_the_loop(read(members_of(row)))

    *_, rest = text.split(f"[GPUDeck] {MISSING}\n")
    numbers = [int(line) for line in rest.splitlines()]
    assert numbers[0] > 1
    assert (numbers == list(range(numbers[0], 200_001))) is True
