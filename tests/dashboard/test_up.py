import os
import signal
import socket
import subprocess
import sys
import zipfile
from pathlib import Path

import httpx
import pytest
import yaml

from cluster.gateway import Kubernetes
from cluster.resources import PODS
from launcher import loopback
from tests.support import stack as stacks
from tests.support.processes import is_alive, started_by
from tests.support.waiting import eventually

CHECKOUT = Path(__file__).parents[2]


def refusal(data_dir, *options, **environment):
    """The last line of a start that fails without a traceback."""
    result = subprocess.run(
        [*stacks.MANAGE, "up", "--port", "0", "--data-dir", data_dir, *options],
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode != 0
    assert "Traceback" not in result.stderr
    return result.stderr.splitlines()[-1]


def processes_of(stack):
    return started_by(stack.process.pid, recursive=True)


def end(stack, number):
    """Returns the exit status, once no process of the stack is left."""
    started = processes_of(stack)
    stack.process.send_signal(number)
    status = stack.process.wait()
    eventually(lambda: not any(map(is_alive, started)))
    return status


def test_a_taken_port_is_refused(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]

        said = refusal(tmp_path, "--port", str(port))

    assert said == (
        f"Cannot listen on port {port}: address already in use; choose another with --port."
    )


def test_a_second_start_on_a_data_folder_is_refused_and_disturbs_nothing(stack):
    before = stack.environment

    assert refusal(stack.data_dir).startswith("GPUDeck is already running on")
    assert stack.environment == before


@pytest.mark.parametrize(
    ("options", "sentence"),
    [
        (["--port", "70000"], "must be a number from 0 to 65535"),
        (["--context", "production"], "--context needs --kubeconfig"),
        (["--kubeconfig", "x", "--prometheus", "prometheus:9090"], "must start with http://"),
        (["--kubeconfig", "absent"], "There is no kubeconfig file at absent."),
        (["--data-dir", __file__], "Cannot keep data in"),
    ],
)
def test_a_bad_option_is_named(tmp_path, options, sentence):
    assert sentence in refusal(tmp_path, *options)


def test_an_unreachable_redis_is_refused(tmp_path):
    url = f"redis://:hidden@127.0.0.1:{loopback.free_port()}"

    said = refusal(tmp_path, "--in-cluster", REDIS_URL=url)

    assert said.startswith("Cannot use REDIS_URL")
    assert "hidden" not in said


def test_an_unreachable_cluster_is_refused(stack, tmp_path):
    config = yaml.safe_load(Path(stack.kubeconfig).read_text())
    address = config["clusters"][0]["cluster"]["server"] = (
        f"https://127.0.0.1:{loopback.free_port()}"
    )
    (tmp_path / "kubeconfig").write_text(yaml.safe_dump(config))

    said = refusal(tmp_path / "data", "--kubeconfig", tmp_path / "kubeconfig")

    assert said == f"Cannot reach Kubernetes at {address}: Connection refused."


@pytest.mark.tier("faults")
def test_a_killed_start_leaves_no_process_and_the_next_has_its_pods_and_logs(tmp_path):
    main = {"name": "main", "image": "busybox", "command": ["sh", "-c", "echo kept; sleep 600"]}
    metadata = {"name": "long", "namespace": "default"}
    pod = PODS.manifest(metadata, spec={"restartPolicy": "Never", "containers": [main]})
    log = PODS.path("default", "long", "log")

    def status():
        return kube.get(PODS, "default", "long")["status"]

    with stacks.running(tmp_path) as stack:
        kube = Kubernetes.from_kubeconfig(stack.kubeconfig)
        eventually(lambda: kube.json("GET", "/api/v1/namespaces/default/serviceaccounts")["items"])
        kube.create(PODS, pod)
        eventually(lambda: status()["phase"] == "Running" and kube.read("GET", log))
        end(stack, signal.SIGKILL)

    with stacks.running(tmp_path) as stack:
        kube = Kubernetes.from_kubeconfig(stack.kubeconfig)
        eventually(lambda: status()["phase"] == "Failed")

        assert status()["containerStatuses"][0]["state"]["terminated"]["exitCode"] == 255
        assert kube.read("GET", log) == b"kept\n"
        assert end(stack, signal.SIGINT) == 0
    assert not (tmp_path / "running.json").exists()


@pytest.fixture
def from_a_wheel(tmp_path, monkeypatch):
    """Makes the stacks of this test run from an unpacked wheel, outside the checkout."""
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=CHECKOUT, capture_output=True, check=True)
    installed = tmp_path / "installed"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(installed)
    packages = {path.parent.name for path in CHECKOUT.glob("*/__init__.py")}
    assert packages - {path.name for path in installed.iterdir()} <= {"benchmarks", "tests"}
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(installed))
    monkeypatch.setattr(stacks, "MANAGE", [sys.executable, "-m", "dashboard"])


@pytest.mark.tier("faults")
def test_a_wheel_serves_a_given_cluster_restarts_its_children_and_refuses_another_cluster(
    stack, from_a_wheel, tmp_path
):
    data = tmp_path / "data"

    def watchers():
        return started_by(own.process.pid, " watch$")

    with stacks.running(data, "--kubeconfig", stack.kubeconfig, "--read-only") as own:
        with httpx.Client(base_url=own.url, follow_redirects=True, trust_env=False) as web:
            assert "/static/logo.svg" in web.get("/").raise_for_status().text
            assert "<svg" in web.get("/static/logo.svg").text
        assert own.environment["GPUDECK_READ_ONLY"] == "1"
        [first] = watchers()
        first.kill()
        eventually(lambda: set(watchers()) - {first})
        assert end(own, signal.SIGTERM) == 0

    assert refusal(data).startswith("This data folder belongs to another cluster")
    assert not (data / "sandbox").exists()
