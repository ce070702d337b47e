"""The simulated nodes treat a pod as a kubelet does."""

import json

import pytest

from cluster.errors import Invalid
from cluster.resources import CONFIG_MAPS, Resource
from sandbox.simulator.configuration import expand
from tests.support.waiting import eventually

SECRETS = Resource("", "v1", "secrets", "Secret")
SCRATCH = {"volumes": [{"name": "scratch", "emptyDir": {}}]}
AT_SCRATCH = [{"name": "scratch", "mountPath": "/scratch"}]


def helper(name, script, **fields):
    command = ["sh", "-c", script]
    return {"name": name, "image": "busybox:1", "command": command, **fields}


@pytest.fixture
def settings_objects(kube, team):
    metadata = {"name": "settings", "namespace": team.namespace}
    kube.create(CONFIG_MAPS, CONFIG_MAPS.manifest(metadata, data={"rate": "3e-4 $(A)"}))
    kube.create(SECRETS, SECRETS.manifest(metadata, stringData={"key": "sécret"}))


@pytest.mark.parametrize(
    ("text", "expanded"),
    [
        ("$(A)-$(A)", "1-1"),
        ("$$(A)", "$(A)"),
        ("$$$(A)", "$1"),
        ("$(UNKNOWN) $A $", "$(UNKNOWN) $A $"),
        ("$(a $$ b)", "$(a $$ b)"),
        ("$(A $$", "$(A $"),
    ],
)
def test_references_expand_as_in_kubernetes(text, expanded):
    assert expand(text, {"A": "1"}) == expanded


def test_variables_come_from_every_source_and_nothing_from_the_host(start_pod, settings_objects):
    def field(path):
        return {"valueFrom": {"fieldRef": {"fieldPath": path}}}

    show = "import json, os, sys; print(json.dumps({**os.environ, 'argv': sys.argv[1:]}))"
    pod = start_pod(
        command=["python", "-c", show],
        args=["$(B)", "two\nlines"],
        metadata={"labels": {"a.b/rank": "3"}, "annotations": {"note": "hi"}},
        envFrom=[{"prefix": "ALL_", "configMapRef": {"name": "settings"}}],
        env=[
            {"name": "A", "value": "$(B)"},
            {"name": "B", "value": "$(RANK)$$ $(A)"},
            {"name": "RANK", **field("metadata.labels['a.b/rank']")},
            {"name": "NOTE", **field("metadata.annotations['note']")},
            {"name": "IP", **field("status.podIP")},
            {"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "settings", "key": "key"}}},
            {"name": "C", "valueFrom": {"configMapKeyRef": {"name": "settings", "key": "rate"}}},
        ],
    )

    seen = json.loads(pod.output())

    assert seen.pop("PATH")
    of_the_node = ("KUBERNETES_", "LANG", "LC_CTYPE")
    assert {name: seen[name] for name in seen if not name.startswith(of_the_node)} == {
        "argv": ["$(RANK)$ $(B)", "two\nlines"],
        "A": "$(B)",
        "B": "$(RANK)$ $(B)",
        "RANK": "3",
        "NOTE": "hi",
        "IP": pod.read()["status"]["podIP"],
        "KEY": "sécret",
        "C": "3e-4 $(A)",
        "ALL_rate": "3e-4 $(A)",
        "HOME": "/root",
        "HOSTNAME": pod.name,
    }


def test_init_containers_and_sidecars_share_volumes_with_the_command(start_pod, settings_objects):
    sidecar = "trap 'echo stopped; exit' TERM; touch /scratch/up; sleep 600 & wait"
    pod = start_pod(
        "until [ -e /scratch/up ]; do sleep 0.05; done; "
        "pwd; cat /scratch/fetched /tmp/conf/rate /etc/key > /dev/stdout",
        workingDir="/new/folder",
        volumeMounts=[
            *AT_SCRATCH,
            {"name": "own", "mountPath": "/tmp"},
            {"name": "conf", "mountPath": "/tmp/conf"},
            {"name": "secret", "mountPath": "/etc/key", "subPath": "key"},
        ],
        spec={
            "volumes": [
                *SCRATCH["volumes"],
                {"name": "own", "emptyDir": {}},
                {"name": "conf", "configMap": {"name": "settings"}},
                {"name": "secret", "secret": {"secretName": "settings", "defaultMode": 0o400}},
            ],
            "initContainers": [
                helper("fetch", "echo code > /scratch/fetched", volumeMounts=AT_SCRATCH),
                helper("side", sidecar, volumeMounts=AT_SCRATCH, restartPolicy="Always"),
            ],
        },
    )

    assert pod.output() == "/new/folder\ncode\n3e-4 $(A)sécret"
    assert pod.log(container="side") == b"stopped\n"


def test_a_failed_init_container_fails_the_pod_before_its_command(start_pod):
    pod = start_pod(spec={"initContainers": [helper("sync", "exit 128")]})

    status = pod.wait("Failed")

    assert status["initContainerStatuses"][0]["state"]["terminated"]["exitCode"] == 128
    assert pod.container()["state"] == {"waiting": {"reason": "PodInitializing"}}


@pytest.mark.parametrize(
    ("command", "code", "reason"),
    [
        (["sh", "-c", "exit 3"], 3, "Error"),
        (["python", "-c", "import ctypes; ctypes.string_at(0)"], 139, "Error"),
        (["no-such-launcher"], 128, "StartError"),
    ],
)
def test_a_failure_keeps_its_exit_code(start_pod, command, code, reason):
    pod = start_pod(command=command)

    pod.wait("Failed")

    ended = pod.container()["state"]["terminated"]
    assert (ended["exitCode"], ended["reason"]) == (code, reason)


def test_a_container_needs_a_command_as_there_is_no_image(start_pod):
    pod = start_pod(command=None)

    pod.wait("Failed")

    assert "needs a command" in pod.container()["state"]["terminated"]["message"]


def test_a_container_past_its_memory_limit_is_killed(start_pod):
    hog = "import time; held = b'x' * 2**27; time.sleep(600)"
    limits = {"limits": {"memory": "64Mi"}}
    # containerd can miss a kill that ends the container at once, so the shell outlasts it.
    pod = start_pod(f'python -c "{hog}"; sleep 2; exit 137', resources=limits)
    modest = start_pod("sleep 2", resources=limits)

    pod.wait("Failed")

    ended = pod.container()["state"]["terminated"]
    assert (ended["exitCode"], ended["reason"]) == (137, "OOMKilled")
    modest.wait("Succeeded")


def test_a_volume_that_nothing_mounts_is_not_waited_for(start_pod):
    pod = start_pod("echo ran", spec={"volumes": [{"name": "d", "configMap": {"name": "nope"}}]})

    assert pod.output() == "ran\n"


def test_a_crashing_container_restarts_once_at_once_and_then_backs_off(start_pod):
    pod = start_pod("echo crash; exit 1", spec={"restartPolicy": "OnFailure"})

    container = pod.wait_for_reason("CrashLoopBackOff")

    assert container["restartCount"] == 1
    assert container["lastState"]["terminated"]["exitCode"] == 1
    assert pod.read()["status"]["phase"] == "Running"
    assert pod.log(previous="true") == b"crash\n"


@pytest.mark.parametrize(
    ("options", "reason", "event"),
    [
        ({"image": "Bad/Name:x"}, "InvalidImageName", "InspectFailed: Failed to apply default"),
        (
            {"envFrom": [{"secretRef": {"name": "nope"}}]},
            "CreateContainerConfigError",
            'Failed: Error: secret "nope" not found',
        ),
        (
            {
                "spec": {"volumes": [{"name": "d", "configMap": {"name": "nope"}}]},
                "volumeMounts": [{"name": "d", "mountPath": "/d"}],
            },
            "ContainerCreating",
            'FailedMount: MountVolume.SetUp failed for volume "d" : configmap "nope" not found',
        ),
    ],
)
def test_a_pod_that_cannot_start_says_why_and_can_be_deleted(start_pod, options, reason, event):
    pod = start_pod(**options)

    pod.wait_for_reason(reason)

    eventually(lambda: any(text.startswith(event) for text in pod.events()))
    assert pod.read()["status"]["phase"] == "Pending"
    with pytest.raises(Invalid, match="is waiting to start"):
        pod.log()
    pod.delete()
    eventually(pod.is_gone)


def test_images_of_one_registry_fail_to_pull(start_pod):
    pod = start_pod(image="missing.example/a:1")

    pod.wait_for_reason("ImagePullBackOff")

    eventually(lambda: any("Failed: Failed to pull image" in text for text in pod.events()))


def test_a_pod_past_its_deadline_fails(start_pod):
    pod = start_pod(
        "sleep 600", spec={"activeDeadlineSeconds": 1, "terminationGracePeriodSeconds": 1}
    )

    assert pod.wait("Failed")["reason"] == "DeadlineExceeded"


def test_deletion_sends_sigterm_and_kills_after_the_grace_period(start_pod):
    pod = start_pod("trap 'echo asked' TERM; echo up; while :; do sleep 600 & wait; done")
    pod.wait_for_output(b"up")

    with pod.open_log(follow="true") as log:
        pod.delete(gracePeriodSeconds=2)

        assert log.data == b"up\nasked\n"
    eventually(pod.is_gone)
