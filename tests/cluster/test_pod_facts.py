import json

import msgspec
import pytest

from cluster.pod_facts import PodObject


@pytest.mark.parametrize(
    ("sample", "statuses", "said"),
    [
        ("oom", ["OOMKilled"], "exit code 137"),
        ("crashloop", ["CrashLoopBackOff", "Error"], ""),
        ("no-such-command", ["StartError"], "torchrun"),
        ("init-fails", ["Init:Error"], "exit code 128"),
        ("missing-secret", ["CreateContainerConfigError"], '"nope" not found'),
        ("missing-configmap", ["ContainerCreating"], ""),
        ("missing-claim", ["Pending"], '"nope" not found'),
        ("bad-image-name", ["InvalidImageName"], "invalid reference format"),
        ("no-gpu", ["Pending"], "Insufficient nvidia.com/gpu"),
        ("deadline", ["DeadlineExceeded"], "deadline"),
        ("progress", ["Completed"], ""),
    ],
)
def test_pods_of_a_real_kubelet_read_as_kubectl_shows_them(shared, sample, statuses, said):
    pod = json.loads((shared / f"samples/pods/{sample}.json").read_text())["pod"]

    facts = msgspec.convert(pod, PodObject).facts()

    assert facts.status in statuses
    assert said in facts.message
