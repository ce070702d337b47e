from datetime import timedelta
from uuid import uuid4

import pytest
from django.db.models import F
from django.utils import timezone
from playwright.sync_api import expect

from jobs.history.traces import CardSample, Sample, Summary
from jobs.models import Job
from jobs.waste import policy, spells
from jobs.waste.advice import advise
from jobs.waste.models import IdlePolicy, IdleSpell
from nodes import fleet
from nodes.inventory import Slice
from nodes.state import NodeState
from teams.models import AuditEntry
from tests.support.isolation import isolate
from tests.support.waiting import eventually

IDLE = "echo 0 > /tmp/gpu-utilization; echo resting; trap exit TERM; sleep 600 & wait"
BUSY = IDLE.replace("echo 0", "echo 90")


def idle_for_hours(job):
    spell = IdleSpell.objects.filter(pk=job["id"])
    eventually(lambda: spell.update(since=F("since") - timedelta(hours=2)))
    return spell


def keep_idle_until(job, is_done):
    """A missed scrape starts a spell afresh."""
    young = IdleSpell.objects.filter(pk=job["id"], since__gt=timezone.now() - timedelta(hours=1))
    eventually(lambda: not young.update(since=F("since") - timedelta(hours=2)) and is_done())


def headlines(person):
    return [each["headline"] for each in person.api.get("notifications/").json()["results"]]


def test_idle_hours_show_the_worst_first_and_by_default_nothing_is_stopped(team, kube):
    large, small = (team.submit(gpuCount=count, command=IDLE) for count in (3, 1))
    team.teammate.wait_for(
        team.teammate.submit(team.namespace, gpuCount=1, command=BUSY), status="RUNNING"
    )

    def worst(who, by):
        return [row["key"] for row in who.api.get(f"usage/waste/?by={by}").json()["results"]]

    eventually(lambda: worst(team.viewer, "job")[:2] == [large["name"], small["name"]])
    assert worst(team.viewer, "user")[0] == team.member.name
    assert worst(team.viewer, "team") == [team.namespace]
    assert worst(team.outsider, "job") == []
    isolate(kube, team)
    assert worst(team.viewer, "job") == worst(team.viewer, "user") == []
    keep_idle_until(large, lambda: f"{large['name']} is idle" in headlines(team.member))
    assert not IdleSpell.objects.filter(pk=large["id"]).exclude(stop_at=None)


def test_the_policy_warns_and_then_stops_but_spares_a_job_whose_owner_has_left(team, browse):
    page = browse(team.lead, f"/teams/{team.namespace}/idle-policy/")
    page.get_by_label("Stop idle jobs").check()
    page.get_by_role("button", name="Save the policy").click()
    expect(page.locator(".verdict")).to_contain_text("60 minutes later it is stopped")
    IdlePolicy.objects.filter(team=team.row).update(stop_after=timedelta())
    team.member.api.put("notifications/preferences/", json={"inPage": []}).raise_for_status()
    job = team.submit(gpuCount=2, command=IDLE)
    orphan = team.teammate.submit(team.namespace, gpuCount=1, command=IDLE)
    team.row.memberships.filter(user=team.teammate.user).delete()

    spared = idle_for_hours(orphan)
    keep_idle_until(job, lambda: team.member.job(job)["status"] == "STOPPED")

    assert "idle policy" in Job.objects.get(pk=job["id"]).reason
    assert set(headlines(team.member)) == {f"{job['name']} will be stopped"}
    audited = AuditEntry.objects.filter(namespace=team.namespace, actor="").order_by("pk")
    eventually(
        lambda: [each.action for each in audited.all()][-2:] == ["job.idle-warning", "job.stop"]
    )
    assert not spared.exclude(stop_at=None)
    assert team.lead.job(orphan)["status"] == "RUNNING"


def test_a_cards_busy_earlier_holder_does_not_make_the_next_one_busy(team):
    def run(command, **placement):
        job = team.member.wait_for(
            team.submit(gpuCount=2, command=command, **placement), status="RUNNING"
        )
        return job, Job.objects.get(pk=job["id"])

    def loads(job):
        cards = team.member.job(job)["instances"][0]["gpuMetrics"].values()
        return [card["gpuDutyCycle"] for card in cards]

    busy, row = run(BUSY)
    eventually(lambda: min(loads(busy), default=0) > 50)
    node = row.pods.get().node_name
    team.member.api.post(f"jobs/{busy['id']}/stop/").raise_for_status()
    eventually(lambda: not row.pods.active().exists())
    _, row = run(IDLE, nodeSelectors={"kubernetes.io/hostname": node})

    eventually(lambda: policy.is_idle_just_now(row))


def test_a_job_is_not_idle_on_missing_stale_shared_or_interrupted_readings(team, settings):
    job = team.submit(gpuCount=2, command=IDLE)
    spell = idle_for_hours(job)
    row = Job.objects.get(pk=job["id"])

    def seen():
        node = fleet.load({row.pods.get().node_name}).popitem()[1]
        return row.pk in spells.idle_jobs([node]) and node

    node = eventually(seen)
    eventually(lambda: policy.is_idle_just_now(row))
    settings.PROMETHEUS_LABELS = {"cluster": "silent"}  # the stored readings stay as they are
    assert not policy.is_idle_just_now(row)
    (holder,) = (each for each in node.inventory.holders if each.job_id == row.pk)
    first, _ = node.cards_of(holder)
    assert not spells.idle_jobs([node.measured([r for r in node.readings if r.index != first])])
    holder.slices[0] = Slice(share=0.5)
    assert not spells.idle_jobs([NodeState(node.name, node.facts, node.advertised, node.readings)])
    since = eventually(spell.first).since
    eventually(
        lambda: (
            spell.update(seen_at=F("seen_at") - timedelta(minutes=5))
            and not spell.filter(since=since)
        )
    )


def pod(*loads, memory=60, samples=20, is_whole=True):
    cards = [
        CardSample(f"GPU {index}", [load, memory * 1024, None, None], 80 * 1024, is_whole)
        for index, load in enumerate(loads)
    ]
    summary = Summary()
    summary.add([Sample(0, uuid4(), cards)] * samples)
    return summary


@pytest.mark.parametrize(
    ("pods", "findings"),
    [
        ([pod(90, 80)], ["Its GPUs averaged 85%."]),
        ([pod(0, 0)], ["None of its GPUs was busy in any reading."]),
        ([pod(90, 0, 0, 0)], ["No pod used more than 1 of its 4 GPUs."]),
        ([pod(90), pod(0)], ["1 of its 2 measured pods never used a GPU."]),
        ([pod(20)], ["The GPUs that it used averaged 20%."]),
        ([pod(90, memory=8)], ["The highest memory reading was 8.0 of 80 GiB."]),
        ([pod(0, samples=3)], []),
        ([pod(0, is_whole=False)], []),
        ([pod(None)], []),
    ],
)
def test_advice_follows_the_readings_and_is_silent_where_they_are_thin(stack, pods, findings):
    assert [each.finding for each in advise(pods)] == findings
