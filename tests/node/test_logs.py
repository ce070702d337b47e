from itertools import pairwise

import pytest

from cluster.resources import PODS
from jobs.logs.keeper import ESCORT_FROM_BYTES
from jobs.models import Job
from tests.node.gate import HOLD, release
from tests.support.logs import Viewer, log_of
from tests.support.objects import names_in
from tests.support.waiting import eventually

pytestmark = pytest.mark.tier("node")

LINES, AT_FIRST = 24_000, 5000
# 24 MB in all. The kubelet rotates a log once it has passed 10 MiB.
TALK = f"""python -u -c '
import os, time
for number in range({LINES}):
    if number == {AT_FIRST}:
        os.system("{HOLD}")
    print(number, "." * 1000)
    if number > {AT_FIRST} and number % 100 == 0:
        time.sleep(0.08)
'"""


def gaps(lines, after=-1):
    """Where the numbers do not count up to the last."""
    words = [str(after), *(line.partition(" ")[0] for line in lines), str(LINES)]
    return [(a, b) for a, b in pairwise(words) if not b.isdecimal() or a != str(int(b) - 1)]


def test_no_line_is_lost_to_rotation_for_a_viewer_who_reconnects_or_in_the_saved_log(team, kube):
    job = team.submit(command=TALK)
    row = Job.objects.get(pk=job["id"])
    viewer = Viewer(team.member, job, resume="").until(lambda it: len(it.lines) == AT_FIRST)
    before_rotation = viewer.header["resume"]
    eventually(row.log_parts.filter(bytes_so_far__gte=ESCORT_FROM_BYTES).exists)
    [pod] = names_in(kube, PODS, team.namespace)

    release(kube, team.namespace, pod)
    for count in range(8000, LINES, 4000):
        viewer.until(lambda it, count=count: len(it.lines) >= count).reconnect()
    viewer.until_over().socket.close()

    kept = kube.read("GET", PODS.path(team.namespace, pod, "log"))
    assert not kept.startswith(b"0 "), "it was to be rotated"
    assert gaps(viewer.lines) == []
    eventually(row.log_parts.filter(is_last=True).exists)
    team.member.api.delete(f"jobs/{job['id']}/").raise_for_status()
    eventually(lambda: not row.pods.present().exists())
    assert gaps(log_of(team.member, job).splitlines()) == []
    resumed = Viewer(team.member, job, resume=before_rotation).until_over()
    assert gaps(resumed.lines, after=AT_FIRST - 1) == []
