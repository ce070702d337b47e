import pytest

from cluster.resources import PODS
from launcher.loopback import free_port
from tests.node.monitoring import UTILIZATION
from tests.node.real_cluster import NODE
from tests.support.logs import log_of
from tests.support.waiting import eventually

pytestmark = pytest.mark.tier("node")

ALL_REDUCE = """cat > /tmp/train.py <<'END'
import torch, torch.distributed as group
group.init_process_group("gloo")
total = torch.tensor([group.get_rank() + 1])
group.all_reduce(total)
print(f"rank {group.get_rank()} of {group.get_world_size()} has {total.item()}")
group.destroy_process_group()
END
torchrun /tmp/train.py"""


@pytest.mark.timeout(400)  # with the start of the node and the stack
def test_two_pods_all_reduce_with_torchrun_and_no_operator(team, kube):
    job = team.submit(
        type="pytorchjob", image="pytorch:2", workers=2, gpuCount=1, command=ALL_REDUCE
    )

    eventually(lambda: team.member.job(job)["status"] in ("SUCCEEDED", "FAILED"), timeout=150)

    log = log_of(team.member, job)
    assert team.member.job(job)["status"] == "SUCCEEDED", log
    assert "rank 0 of 2 has 3" in log
    assert "rank 1 of 2 has 3" in log
    pods = kube.json("GET", PODS.path(team.namespace))["items"]
    assert len({pod["status"]["podIP"] for pod in pods}) == 2


def test_an_out_of_memory_kill_is_diagnosed(team):
    # containerd can miss a kill that ends the container at once, so the shell outlasts it.
    command = "python -c 'b\"x\" * 2**28' || { sleep 2; exit 137; }"
    job = team.submit(memory="64Mi", command=command)

    team.member.wait_for(job, status="FAILED")

    said = "ran out of host memory at its limit of 64Mi"
    eventually(lambda: said in team.member.job(job)["diagnosis"]["summary"])


def test_a_failed_image_pull_is_diagnosed(team):
    image = f"127.0.0.1:{free_port()}/trainer:1"
    job = team.submit(image=image)

    eventually(lambda: f"“{image}” cannot be pulled" in str(team.member.job(job)["diagnosis"]))

    assert team.member.job(job)["status"] == "PENDING"
    eventually(lambda: "connection refused" in str(team.member.job(job)["diagnosis"]))


def test_prometheus_is_found_and_reached_through_the_service_proxy(team):
    def readings():
        node = team.admin.api.get(f"nodes/{NODE}/").json()
        assert [card["dutyCycle"] for card in node["devices"]] == UTILIZATION, node
        return True

    eventually(readings)
