import msgspec
import pytest

from cluster.requests import PodSpec

GPU = "nvidia.com/gpu"


def gpus(count, **fields):
    return {"resources": {"limits": {GPU: count}}, **fields}


def sidecar(count):
    return gpus(count, restartPolicy="Always")


@pytest.mark.parametrize(
    ("init", "containers", "expected"),
    [
        pytest.param([], [gpus(1), gpus("2")], 3, id="containers add up"),
        pytest.param([gpus(4), gpus(2)], [gpus(1)], 4, id="the largest init container wins"),
        pytest.param([sidecar(1)], [gpus(1)], 2, id="sidecars add"),
        pytest.param([sidecar(1), gpus(4)], [gpus(1)], 5, id="an earlier sidecar adds to init"),
        pytest.param([gpus(4), sidecar(1)], [gpus(1)], 4, id="a later sidecar does not"),
    ],
)
def test_a_pod_asks_what_the_scheduler_counts(init, containers, expected):
    spec = msgspec.convert({"initContainers": init, "containers": containers}, PodSpec)

    assert spec.requests() == {GPU: expected}


def test_requests_beat_limits_and_overhead_is_added():
    resources = {"requests": {"cpu": "500m"}, "limits": {"cpu": "2", "memory": "1Ki"}}
    pod = {"containers": [{"resources": resources}], "overhead": {"cpu": "250m"}}

    assert msgspec.convert(pod, PodSpec).requests() == {"cpu": 0.75, "memory": 1024}
