from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest
from django.conf import settings
from django.utils import timezone

from cluster.errors import Unreachable
from cluster.gateway import kubernetes
from cluster.resources import PODS
from jobs.kinds.batch import JOBS
from jobs.logs import retention
from jobs.logs.archive import save_logs, save_shutdown
from jobs.logs.models import LogTurn
from jobs.logs.turns import OPT_OUT
from jobs.models import Job
from launcher.loopback import free_port
from tests.support.logs import Viewer, log_of
from tests.support.objects import names_in
from tests.support.waiting import eventually

FIRST = b"2027-01-02T07:00:01.000000000Z first\n"
SECOND = b"2027-01-02T07:00:09.000000000Z second\n"


def save(job, at_once=1):
    """In threads, since Playwright may be running an event loop in this one."""
    with ThreadPoolExecutor() as pool:
        return list(pool.map(save_logs, [job] * at_once))


def wait_until_pods_are_gone(job):
    eventually(lambda: not Job.objects.get(pk=job["id"]).pods.present().exists())


def test_a_stopped_job_keeps_its_logs_up_to_its_last_words(team):
    command = "trap 'printf bye; exit' TERM; echo hello; sleep 600 & wait"
    job = team.submit(workers=2, command=command)
    eventually(lambda: log_of(team.member, job).count("hello") == 2)

    team.member.api.post(f"jobs/{job['id']}/stop/").raise_for_status()
    wait_until_pods_are_gone(job)

    expected = [f"[worker-{rank}] {word}" for rank in "01" for word in ("bye", "hello")]
    eventually(lambda: sorted(log_of(team.member, job).splitlines()) == expected)
    assert Viewer(team.member, job, pod="worker-1", tail=1).until_over().lines == ["bye"]


def test_saving_again_only_ever_adds(team, scripted):
    job = Job.objects.get(pk=scripted.job["id"])

    for text in (FIRST, FIRST, FIRST + SECOND, SECOND, b""):
        scripted.log.set(text=text)
        save(job, at_once=3)
    scripted.remove_pod()
    wait_until_pods_are_gone(scripted.job)

    assert job.log_parts.count() == 2
    assert log_of(team.member, scripted.job).splitlines() == [
        "first",
        "second",
        "[GPUDeck] What was printed after this log was saved is missing.",
    ]


def test_a_dead_node_does_not_block_stopping_and_the_log_says_so(team, scripted):
    scripted.log.set(is_dead=True)

    assert team.lead.api.post(f"jobs/{scripted.job['id']}/stop/").json()["status"] == "STOPPED"

    scripted.remove_pod()
    wait_until_pods_are_gone(scripted.job)
    assert "This log could not be saved. Kubernetes answered 500" in log_of(
        team.member, scripted.job
    )


def test_the_last_saved_lines_show_while_the_node_does_not_answer(team, scripted):
    scripted.log.set(text=FIRST + SECOND)
    save(Job.objects.get(pk=scripted.job["id"]))

    scripted.log.set(is_dead=True)

    last, notice = log_of(team.member, scripted.job, tail=1).splitlines()
    assert last == "second"
    assert "cannot be read for now" in notice


def test_a_pod_that_vanished_unsaved_says_so(team, scripted):
    scripted.remove_pod()
    wait_until_pods_are_gone(scripted.job)

    assert "This log is lost" in log_of(team.member, scripted.job)


def test_an_evicted_pod_shows_its_saved_log_though_its_kubelet_counts_a_restart(
    team, kube, scripted
):
    scripted.log.set(text=FIRST)
    save(Job.objects.get(pk=scripted.job["id"]))
    scripted.log.set(is_dead=True)
    unknown = {"terminated": {"exitCode": 137, "reason": "ContainerStatusUnknown"}}
    main = {"name": "main", "image": "", "imageID": "", "restartCount": 1}
    statuses = [main | {"state": unknown, "lastState": unknown}]
    status = {"phase": "Failed", "reason": "Evicted", "containerStatuses": statuses}
    [pod] = names_in(kube, PODS, team.namespace)

    kube.patch(PODS, team.namespace, pod, {"status": status}, "status")

    eventually(Job.objects.get(pk=scripted.job["id"]).pods.filter(phase="Failed").exists)
    assert log_of(team.member, scripted.job).splitlines()[0] == "first"


def test_nothing_is_removed_when_storage_fails(team, kube, apply):
    job = apply("echo precious", annotations={OPT_OUT: "false"})
    team.member.wait_for(job, status="SUCCEEDED")
    obstacle = settings.DATA_DIR / "files" / "logs" / job["id"]
    obstacle.parent.mkdir(parents=True, exist_ok=True)
    obstacle.touch()

    reply = team.lead.api.delete(f"jobs/{job['id']}/")

    assert reply.status_code == 507
    assert "Its logs could not be saved" in reply.json()["detail"]
    assert names_in(kube, JOBS, team.namespace) == [job["name"]]


def test_saving_fails_when_the_cluster_is_away(team, apply, monkeypatch):
    job = team.member.wait_for(apply("true", annotations={OPT_OUT: "false"}), status="SUCCEEDED")
    monkeypatch.setattr(kubernetes(), "address", f"https://127.0.0.1:{free_port()}")

    with pytest.raises(Unreachable):
        save(Job.objects.get(pk=job["id"]))

    assert not Job.objects.get(pk=job["id"]).log_parts.exists()


def test_a_running_job_is_saved_unasked_and_outlives_a_forced_deletion(team, kube):
    job = team.submit(command="echo hello; sleep 600")
    eventually(Job.objects.get(pk=job["id"]).log_parts.filter(bytes_so_far__gt=0).exists)

    at_once = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}
    for resource in (JOBS, PODS):
        kube.json("DELETE", resource.path(team.namespace), body=at_once)
    wait_until_pods_are_gone(job)

    assert log_of(team.member, job).splitlines()[0] == "hello"


def test_a_pod_that_opts_in_again_is_saved_again(scripted):
    job = Job.objects.get(pk=scripted.job["id"])
    scripted.log.write(FIRST)
    turn = LogTurn.objects.filter(pk__in=job.pods.values("pk"))
    eventually(turn.exclude(saved_at=None).exists)
    assert not scripted.log.requests

    scripted.allow_saving()

    eventually(job.log_parts.filter(bytes_so_far__gt=0).exists)


def test_last_words_survive_another_save_that_comes_between(team, scripted):
    job = Job.objects.get(pk=scripted.job["id"])
    save_shutdown(job, *save(job))
    eventually(lambda: scripted.log.followers)
    scripted.log.write(FIRST)
    save(job)

    scripted.log.write(SECOND)
    scripted.log.break_streams(cleanly=True)
    scripted.remove_pod()

    eventually(lambda: log_of(team.member, scripted.job).splitlines() == ["first", "second"])


def test_a_large_log_is_saved_through_rotations_over_one_stream(team, scripted):
    def printed(second, size=0):
        return b"2027-01-02T07:00:%02d.000000000Z %d%b\n" % (second, second, b"." * size)

    job = Job.objects.get(pk=scripted.job["id"])
    scripted.log.write(b"".join(printed(second, 900_000) for second in range(5)))
    scripted.allow_saving()
    eventually(lambda: scripted.log.followers)

    for second in range(5, 12):
        scripted.log.write_and_rotate(printed(second, 900_000))
    eventually(lambda: job.log_parts.count() == 3)
    assert ["follow" in each for each in scripted.log.requests] == [False, True]
    scripted.log.write(printed(12))
    scripted.log.set(has_ended=True)
    scripted.log.break_streams(cleanly=True)
    scripted.report("Succeeded", terminated={"exitCode": 0})

    eventually(job.log_parts.filter(is_last=True).exists)
    found = [line.rstrip(".") for line in log_of(team.member, scripted.job).splitlines()]
    assert found == [str(second) for second in range(13)]


def test_a_log_past_its_size_keeps_its_start_and_its_end(team, scripted, settings):
    job = Job.objects.get(pk=scripted.job["id"])
    settings.LOG_MEBIBYTES = 1
    for second in range(5):
        scripted.log.write(
            b"2027-01-02T07:00:0%d.000000000Z %d%b\n" % (second, second, b"." * 600_000)
        )
        save(job)

    found = [line.rstrip(".")[:28] for line in log_of(team.member, scripted.job).splitlines()]

    assert found == ["0", "[GPUDeck] Lines were dropped", "3", "4"]
    assert len(list((settings.DATA_DIR / "files/logs" / str(job.pk)).rglob("*.gz"))) == 3


def test_a_log_past_its_age_is_removed_and_says_so(team, scripted):
    job = Job.objects.get(pk=scripted.job["id"])
    for text in (FIRST, SECOND):
        scripted.log.write(text)
        save(job)
    files = [Path(part.file.path) for part in job.log_parts.all()]

    job.log_parts.update(saved_at=timezone.now() - timedelta(days=91))
    retention.expire()

    assert [file.exists() for file in files] == [False, False]
    assert log_of(team.member, scripted.job) == f"[GPUDeck] {retention.explanation()}\n"
