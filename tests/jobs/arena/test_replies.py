"""Replies have every field of Arena's own, under its name or one that is listed here."""

import re

import msgspec
import pytest

from jobs.replies import Instance, JobDetail
from jobs.schedules.replies import ScheduleDetail
from jobs.serving.replies import Endpoint, ServiceVersion
from nodes import replies as nodes
from tests.support.quotas import UNTIL_STOPPED

OURS = {
    "TrainingJobInfo": [JobDetail],
    "ModelJobInfo": [JobDetail],
    "ServingJobInfo": [JobDetail, ServiceVersion],
    "CronInfo": [ScheduleDetail],
    "Endpoint": [Endpoint],
    **{name: [Instance] for name in ("TrainingJobInstance", "ModelJobInstance", "ServingInstance")},
    **{
        f"{name}NodeInfo": [nodes.NodeDetail]
        for name in ("Common", "CommonGPU", "GPUExclusive", "GPUShare", "GPUTopology")
    },
    **{f"GPU{name}PodInfo": [nodes.NodeInstance] for name in ("Exclusive", "Share", "Topology")},
    **{
        name: [nodes.Device]
        for name in ("GPUDeviceInfo", "GPUShareNodeDevice", "GPUTopologyNodeDevice")
    },
    "AdvancedGpuMetric": [nodes.CardMetric],
    "GPUTopology": [nodes.GpuTopology],
}
INSTEAD = {
    "age": "creationTimestamp",
    "cronHistory": "history",
    "ip": "endpoints",
    "lastScheduleTime": "lastRun",
    "nodeName": "node",
    "params": "spec",
    "tensorboard": "spec",
    "trainer": "type",
    "uuid": "id",
}


@pytest.mark.parametrize("name", OURS)
def test_no_field_of_arenas_is_missing(name, shared):
    types = (shared / "api-types/arena-v0.10.0.txt").read_text()
    declaration = re.search(rf"type {name} struct {{(.*?)\n}}", types, re.S)[1]
    theirs = re.findall(r'json:"(\w+)', declaration)

    ours = {field.encode_name for each in OURS[name] for field in msgspec.structs.fields(each)}

    assert theirs
    assert [field for field in theirs if not {field, INSTEAD.get(field)} & ours] == []


def test_a_job_tells_its_model_its_share_of_a_card_and_what_is_ready(team):
    model = {"modelName": "bert", "modelSource": "s3://a/b"}
    job = team.submit(cpu="500m", gpuMemory=4, command=UNTIL_STOPPED, **model)

    found = team.member.wait_for(
        job, status="RUNNING", requestCPUs=0.5, requestGPUMemory=4, **model
    )

    expected = {"readyContainers": 1, "totalContainers": 1, "requestGPUMemory": 4}
    assert found["instances"][0].items() >= expected.items()
