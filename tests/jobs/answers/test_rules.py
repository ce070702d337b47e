"""Causes that the sandbox cannot bring about, from captured pods and written logs."""

import json
from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from cluster.events import EventMirror
from cluster.pod_facts import Spell
from cluster.pods import PodMirror
from cluster.resources import EVENTS, PODS
from jobs.diagnosis import failure
from jobs.diagnosis.answer import Diagnosis
from jobs.diagnosis.examining import Shortages
from jobs.diagnosis.fixes import fixes_for
from jobs.diagnosis.glance import glance
from jobs.diagnosis.reading import Line, clue_in
from jobs.kinds import parse_spec
from jobs.kinds.batch import INDEX, JOBS
from jobs.models import Job
from jobs.status import PodGroup, Report, Status
from jobs.verdict import judge
from nodes.fleet import Fleet
from nodes.placement import Room

START = datetime(2027, 1, 1, tzinfo=UTC)
TIMEOUT = "[rank0]:[E] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=7)"

NCCL = "torch.distributed.DistBackendError: NCCL error in: NCCLUtils.hpp:275,"


def parsed(mirror, resource, body):
    return mirror.parse(msgspec.Raw(json.dumps(body)), resource)


def job_of(status, pods=1):
    report = Report(groups=[PodGroup("worker", pods)])
    return Job(
        resource=JOBS.name,
        status=status,
        report=report,
        finished_at=START + timedelta(seconds=1000),
    )


def at(second):
    return (START + timedelta(seconds=second)).isoformat()


def rank(index, ended=None, code=1, *, deleted=False, **status):
    metadata = {"uid": str(index), "name": f"pod-{index}", "labels": {INDEX: str(index)}}
    metadata |= {"resourceVersion": "1", "creationTimestamp": at(0)}
    metadata |= {"deletionTimestamp": at(ended)} if deleted else {}
    state = (
        {"terminated": {"exitCode": code, "finishedAt": at(ended)}} if ended else {"running": {}}
    )
    status = {"phase": "Failed" if ended else "Running", **status}
    status["containerStatuses"] = [{"name": "main", "state": state}]
    spec = {"nodeName": f"node-{index}", "containers": [{"name": "main"}]}
    return parsed(PodMirror(), PODS, {"metadata": metadata, "spec": spec, "status": status})


def restarted(index, failed):
    """It started over at once, and was removed when its job failed at second 1000."""
    pod = rank(index, 1000, 137, deleted=True)
    [main] = pod.facts.containers
    main.state.terminated.started_at = moment = START + timedelta(seconds=failed)
    main.last_state.terminated, main.restarts = Spell(exit_code=3, finished_at=moment), 1
    return pod


def tail(text, second=0):
    return [Line.of(f"{at(second)} {line}".encode()) for line in text.split("\n")]


def verdict(pods, **tails):
    job = job_of("FAILED", len(pods))
    by_uid = {name.removeprefix("of_"): lines for name, lines in tails.items()}
    suspects = failure.suspects_of(job, pods)
    survivors = failure.survivors_of(pods, suspects)
    return failure.describe(job, failure.culprit_of(suspects, survivors, by_uid))


@pytest.mark.parametrize(
    ("sample", "summary"),
    [
        ("oom", "It ran out of host memory at its limit of 32Mi."),
        ("crashloop", "It keeps crashing: it exited with code 1."),
        ("no-such-command", "It could not find “torchrun” in its image."),
        ("init-fails", "Its init container “sync” exited with code 128."),
        ("missing-secret", "The Secret “nope” does not exist."),
        ("missing-configmap", "The ConfigMap “nope” does not exist."),
        ("missing-claim", "The volume claim “nope” does not exist."),
        ("bad-image-name", "The image name “Bad/Name:x” is malformed."),
        ("image-absent", "The image “localhost/absent:1” cannot be pulled."),
        ("no-gpu", "No node offers nvidia.com/gpu."),
        ("deadline", "It ran past its time limit."),
        ("progress", ""),
    ],
)
def test_each_pod_of_a_real_kubelet_gets_its_answer(shared, sample, summary):
    captured = json.loads((shared / f"samples/pods/{sample}.json").read_text())
    pod = parsed(PodMirror(), PODS, captured["pod"])
    events = [parsed(EventMirror(), EVENTS, each) for each in captured["events"]]
    warnings = {each.subject_uid: each for each in events if each.is_warning}

    found = glance(job_of(pod.phase.upper()), [pod], warnings)
    if found.cause == "unschedulable":
        found = Shortages([Room("real-1", {"pods": 9}, {"pods": 9})]).explain([pod])

    assert found.summary == summary


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        ("\x1b[31mRuntimeError: HIP out of memory.\x1b[0m", "gpu-memory"),
        ("RuntimeError: DataLoader worker (pid 71) is killed by signal: Killed.", "host-memory"),
        ("  traceback : Signal 7 (SIGBUS) received by PID 212", "shared-memory"),
        ("RuntimeError: CUDA error: no kernel image is available for execution", "driver"),
        ("NVRM: Xid (PCI:0000:3b:00): 79, pid=1\nRuntimeError: launch failure", "hardware"),
        ("RuntimeError: CUDA error: invalid device ordinal", "too-many-processes"),
        ("RuntimeError: CUDA error: device-side assert triggered", "cuda"),
        ("sh: 1: torchrun: not found", "missing-command"),
        ("50%|##\r[rank3]: KeyError: 'lr'\ntorch.errors.ChildFailedError:", "exception"),
        ("caught CUDA out of memory, halving the batch\nValueError: bad shape", "exception"),
        (f"[rank1]: ValueError: bad shape\n{TIMEOUT}", "exception"),
        (f"{TIMEOUT}\ntorch.errors.ChildFailedError:", "peer-lost"),
        ("RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling", "gpu-memory"),
        ("cupy.cuda.memory.OutOfMemoryError: Out of memory allocating 9 bytes", "gpu-memory"),
        ("XlaRuntimeError: RESOURCE_EXHAUSTED: Failed to allocate request for 9GiB", "gpu-memory"),
        ("MemoryError: \nResourceExhaustedError: \nOut of memory error on GPU 0.", "gpu-memory"),
        (f"{NCCL} unhandled cuda error\nCuda failure 2 'out of memory'", "gpu-memory"),
        ("RuntimeError: unable to write to file </torch_1_2>: No space left", "shared-memory"),
        (
            f"{NCCL} unhandled system error\nncclSystemError: System call failed.\n"
            "Error while creating shared memory segment /dev/shm/nccl-a1 (size 9)",
            "shared-memory",
        ),
        (f"{NCCL} remote process exited or there was a network error", "peer-lost"),
        ("RuntimeError: Timed out waiting 1800000ms for recv operation to complete", "peer-lost"),
        (
            "ConnectionResetError: [Errno 104] Connection reset by peer\n"
            "urllib.error.URLError: <urlopen error [Errno 104] Connection reset by peer>",
            "exception",
        ),
        ("torch.distributed.DistNetworkError: The server socket has failed to listen", "exception"),
        ("RuntimeError: No CUDA GPUs are available", "no-gpu"),
        ("warning: Found no NVIDIA driver, using the CPU\nKeyError: 'lr'", "exception"),
        ("exec /usr/bin/python: exec format error", "not-runnable"),
    ],
)
def test_a_logs_tail_gives_its_cause(log, cause):
    assert clue_in(tail(log), 1).rule.cause == cause


def test_of_chained_exceptions_the_last_is_quoted_with_pytorchs_rank():
    log = "[rank9]: KeyError: 'a'\n[rank8]: OSError: peer\n[rank9]: ValueError: no a"

    found = verdict([rank(0), rank(1, 5)], of_1=tail(log))

    assert found.summary == "Rank 9 (worker-1) failed first on node-1: it raised ValueError: no a."


def test_an_error_that_was_long_survived_is_only_a_guess():
    found = verdict([rank(0, 900)], of_0=tail("OSError: retrying") + tail("step 9", 900))

    assert (found.summary, found.is_certain) == ("It probably raised OSError: retrying.", False)


@pytest.mark.parametrize("hung", [rank(2), rank(2, 640, 137, deleted=True)])
def test_a_rank_that_failed_and_hung_wins_over_the_timeouts_that_ended_the_job(hung):
    pods = [rank(0, 610), rank(1, 611), hung]
    timeout = tail(TIMEOUT, 610)

    found = verdict(pods, of_0=timeout, of_1=timeout, of_2=tail("RuntimeError: GPU is lost", 10))

    assert (found.pod, found.cause) == ("pod-2", "hardware")


def test_an_exception_that_a_rank_survived_does_not_excuse_the_one_that_died():
    assert verdict([rank(0), rank(1, 20)], of_0=tail("OSError: retrying", 10)).pod == "pod-1"


def test_what_a_pod_prints_as_the_controller_kills_it_is_no_cause():
    pods = [rank(0, 610), rank(1, 615, deleted=True)]

    found = verdict(pods, of_0=tail(TIMEOUT, 610), of_1=tail("RuntimeError: stopping", 615))

    assert (found.pod, found.cause, found.is_certain) == ("pod-0", "peer-lost", False)


@pytest.mark.parametrize(
    ("reason", "cause"),
    [
        ("PreemptionByScheduler", "preempted"),
        ("EvictionByEvictionAPI", "evicted"),
        ("DeletionByTaintManager", "node-lost"),
    ],
)
def test_a_disruption_is_the_cause_and_names_nobody(reason, cause):
    target = {
        "type": "DisruptionTarget",
        "status": "True",
        "reason": reason,
        "message": "by theirs",
    }
    pods = [rank(0, 20), rank(1, 21, 143, deleted=True, conditions=[target])]

    found = verdict(pods, of_0=tail(TIMEOUT, 20))

    assert (found.pod, found.cause) == ("pod-1", cause)
    assert "theirs" not in str(found)


def test_an_evicted_rank_that_reported_no_end_is_dated_by_its_conditions():
    unready = {"type": "Ready", "status": "False", "lastTransitionTime": at(36_000)}
    evicted = rank(1, 1, 137, reason="Evicted", conditions=[unready])
    evicted.facts.containers[0].state.terminated.finished_at = None

    found = verdict([rank(0, 36_600), evicted], of_0=tail(TIMEOUT, 36_600))

    assert (found.pod, found.cause) == ("pod-1", "evicted")


def test_a_running_job_with_a_dead_rank_is_flagged_until_the_rank_is_replaced():
    job = job_of("RUNNING", 2)
    job.allocated_gpus = 8
    pods = [rank(0), rank(1, 5, 139)]

    assert glance(job, pods, {}).summary == (
        "Rank 1 is dead, and the job still holds 8 GPUs: it crashed in native code."
    )
    assert glance(job, [*pods, rank(1)], {}).summary == ""


@pytest.mark.parametrize(
    ("cause", "options", "changes"),
    [
        ("host-memory", {"memory": "1536Mi"}, [{"memory": "3Gi"}]),
        ("host-memory", {}, []),
        ("shared-memory", {}, [{"shareMemory": "8Gi"}]),
        ("deadline", {"activeDeadlineSeconds": 60}, [{"activeDeadlineSeconds": 120}]),
        ("preempted", {}, [{"retry": 3}]),
        ("peer-lost", {"envs": {"NCCL_DEBUG": "TRACE"}}, []),
    ],
)
def test_a_rerun_is_offered_only_where_a_setting_would_change(cause, options, changes):
    spec = {"type": "job", "name": "a", "namespace": "b", "image": "c", "command": "d", **options}

    fixes = fixes_for(Diagnosis(cause), parse_spec(spec), Fleet({}, {}, None))

    assert [fix.changes for fix in fixes] == changes


def test_a_gang_that_is_not_admitted_is_told_from_a_lack_of_room():
    message = "2/4 tasks in gang unschedulable: pod group is not ready, 4 minAvailable"
    pod = rank(
        0,
        phase="Pending",
        conditions=[{"type": "PodScheduled", "status": "False", "message": message}],
    )
    pod.node_name = ""

    assert glance(job_of("PENDING"), [pod], {}).cause == "gang"


def test_the_restart_that_ended_a_job_is_blamed_and_not_one_that_a_rank_got_over():
    pods = [restarted(0, failed=700), restarted(1, failed=999), rank(2, 1000, 137, deleted=True)]

    assert verdict(pods).summary == "Rank 1 failed first on node-1: it exited with code 3."


def test_a_long_message_of_a_failed_pull_keeps_its_cause():
    said = "Back-off pulling image: " + "failed to resolve reference: " * 20 + "connection refused"
    pod = rank(0, phase="Pending", reason="ImagePullBackOff", message=said)

    assert glance(job_of("PENDING"), [pod], {}).evidence[0].endswith("connection refused")


def test_a_pod_that_is_stuck_on_its_way_out_keeps_no_job_pending():
    job = job_of("PENDING")
    job.report = Report(Status.RUNNING, groups=job.report.groups)
    left_on_a_lost_node = rank(0, phase="Pending")
    left_on_a_lost_node.facts.terminating = True

    assert judge(job, [left_on_a_lost_node]).status == "PENDING"
    assert judge(job, [left_on_a_lost_node, rank(0)]).status == "RUNNING"


def test_a_pod_that_vanished_while_we_were_away_is_not_shown_running():
    running, failed = rank(0), rank(1, 5)
    running.deleted_at = failed.deleted_at = START

    assert (running.status, failed.status) == ("Deleted", "Error")
