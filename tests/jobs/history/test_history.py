import json
from datetime import UTC, datetime
from uuid import uuid4

import msgspec

from cluster.pods import PodMirror
from cluster.resources import PODS
from jobs.history.models import GpuHistory
from jobs.history.recording import traces_of
from jobs.history.traces import MOST_BUCKETS, CardSample, Sample, Traces
from jobs.kinds.batch import JOBS
from jobs.models import Job
from launcher.loopback import free_port
from nodes.metrics import pod_charts
from nodes.metrics.charts import ChartQuery
from tests.support import gpus
from tests.support.logs import log_of
from tests.support.pauses import Pause
from tests.support.waiting import eventually

RANKS = """
echo 40 > /tmp/gpu-utilization
if [ $JOB_COMPLETION_INDEX = 2 ]; then {pause}; echo "ValueError: bad batch"; exit 1; fi
trap 'echo "NCCL timeout"' TERM; while true; do sleep 600 & wait; done
"""


def test_a_month_of_readings_stays_small_and_keeps_its_shape():
    traces, month, job_id = Traces(30), 30 * 86_400, uuid4()
    for day in range(0, month, 86_400):
        card = CardSample("GPU 0", [90 if day < month / 2 else 0, 1024, None, 300], 2048, True)
        traces.add(Sample(at, job_id, [card]) for at in range(day, day + 86_400, 600))

    assert MOST_BUCKETS / 2 <= len(traces.cards["GPU 0"]) <= MOST_BUCKETS
    early, late = (traces.at(moment)["GPU 0"] for moment in (1000, month - 1000))
    assert (early.utilization, late.utilization, late.temperature, late.power) == (90, 0, None, 300)
    assert traces.at(2 * month) == {}


def test_an_evicted_pod_has_its_chart_though_its_container_never_told_its_end(stack):
    start, end = (datetime(2027, 1, 1, hour, tzinfo=UTC) for hour in (0, 5))
    body = gpus.pod("evicted", {gpus.GPU: 1})
    body["metadata"] |= {"uid": "a", "resourceVersion": "1", "creationTimestamp": start.isoformat()}
    unknown = {"exitCode": 137, "reason": "ContainerStatusUnknown", "finishedAt": None}
    body["status"] = {
        "phase": "Failed",
        "startTime": start.isoformat(),
        "conditions": [{"type": "Ready", "status": "False", "lastTransitionTime": end.isoformat()}],
        "containerStatuses": [{"name": "main", "state": {"terminated": unknown}}],
    }
    pod, traces = PodMirror().parse(msgspec.Raw(json.dumps(body)), PODS), Traces(30)
    card = CardSample("GPU 0", [90, 1024, None, None], 2048, True)
    life = range(int(start.timestamp()), int(end.timestamp()), 30)
    traces.add(Sample(at, uuid4(), [card]) for at in life)

    drawn = pod_charts.of_pods(str(uuid4()), lambda: [pod], lambda _: {"a": traces}, ChartQuery())

    assert drawn.times[-1:] == [end.timestamp()]
    assert 90 in drawn.charts[0].lines[0].values


def test_verdict_logs_and_charts_outlive_the_pods_the_object_and_prometheus(
    stack, team, kube, settings
):
    settings.METRICS_POLL_SECONDS = 1  # as in the stack
    pause = Pause(stack)
    job = team.submit(workers=4, gpuCount=1, command=RANKS.format(pause=pause))
    row = Job.objects.get(pk=job["id"])

    def is_load_on_record():
        cards = [b for traces in traces_of(list(row.pods)).values() for b in traces.cards.values()]
        return len(cards) == 4 and all(len(b) >= 3 and b[max(b)].means[0] == 40 for b in cards)

    eventually(is_load_on_record)
    pause.end()
    printed = row.log_parts.filter(bytes_so_far__gt=0).values("run").distinct()
    eventually(lambda: printed.count() == 4 and row.log_parts.filter(is_last=True))

    at_once = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}
    kube.json("DELETE", PODS.path(team.namespace), body=at_once)
    team.member.wait_for(job, status="FAILED")
    kube.json("DELETE", JOBS.path(team.namespace), body=at_once)
    eventually(lambda: not row.pods.present().exists() and Job.objects.get(pk=row.pk).removed_at)
    eventually(lambda: GpuHistory.objects.filter(job_id=row.pk).count() == 4)

    summary = eventually(
        lambda: "bad batch" in (said := team.viewer.job(job)["diagnosis"]["summary"]) and said
    )
    assert "worker-2" in summary.lower() or "rank 2" in summary.lower()
    lines = log_of(team.viewer, job).splitlines()
    assert "[worker-2] ValueError: bad batch" in lines
    assert {f"[worker-{rank}] NCCL timeout" for rank in "013"} <= set(lines)
    served = team.viewer.api.get(f"jobs/{job['id']}/charts/").json()["charts"][0]["lines"]
    settings.PROMETHEUS_URL = f"http://127.0.0.1:{free_port()}"
    saved = pod_charts.of_pods(
        str(uuid4()), lambda: row.in_rank_order(row.pods), traces_of, ChartQuery()
    )
    assert [line.label for line in saved.charts[0].lines] == [line["label"] for line in served]
    assert [40 in line.values for line in saved.charts[0].lines] == [True] * 4
    assert "saved history" in saved.note
