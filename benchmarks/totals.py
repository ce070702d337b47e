"""Checks GPUDeck's answers against the generator."""

from typing import Any

from benchmarks.bench import Bench
from benchmarks.fleet import CARDS_PER_NODE
from benchmarks.report import Row
from cluster.models import Pod
from tests.support.waiting import eventually


def check(bench: Bench, when: str) -> Row:
    """Raises if they differ, since the time of a wrong answer means nothing."""
    fleet = bench.fleet
    expected = {
        "jobs as generated": len(fleet.jobs),
        "pods": sum(len(job.nodes) for job in fleet.jobs),
        "cards": len(fleet.nodes) * CARDS_PER_NODE,
        "with readings": len(fleet.nodes) * CARDS_PER_NODE,
        "allocated on nodes": fleet.allocated.total(),
        "allocated to jobs": fleet.allocated.total(),
    }

    def agree() -> bool:
        assert (found := _totals(bench)) == expected, f"{found} is not {expected}"
        return True

    eventually(agree, 120)
    said = ", ".join(f"{count:,} {name}" for name, count in expected.items())
    return Row(f"Totals {when}", said, "the generator", "equal", "equal", True)


def _totals(bench: Bench) -> dict[str, int]:
    jobs, nodes = _all(bench, "jobs"), _all(bench, "nodes")
    generated = {(job.namespace, job.name, job.status) for job in bench.fleet.jobs}
    read = [node for node in nodes if node["gpuDutyCycle"] is not None]
    return {
        "jobs as generated": sum(
            (j["namespace"], j["name"], j["status"]) in generated for j in jobs
        ),
        "pods": Pod.objects.present().exclude(job_id=None).count(),
        "cards": sum(node["totalGPUs"] for node in nodes),
        "with readings": sum(node["totalGPUs"] for node in read),
        "allocated on nodes": sum(node["allocatedGPUs"] for node in nodes),
        "allocated to jobs": sum(job["allocatedGPUs"] for job in jobs),
    }


def _all(bench: Bench, things: str) -> list[Any]:
    found, link = [], f"/api/v1/{things}/?page_size=10000"
    while link:
        page = bench.admin.json(link.removeprefix(bench.stack.url))
        found += page["results"]
        link = page["next"]
    return found
