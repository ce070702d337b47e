import csv
import io
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest
from django.db import transaction
from django.utils import timezone
from playwright.sync_api import expect

from cluster.models import Pod, Source
from cluster.pod_facts import Container, PodFacts, Spell, State
from cluster.resources import PODS
from cluster.signals import pods_changed
from jobs.kinds.batch import JOBS
from jobs.usage import counting, intervals, tallies
from jobs.usage.models import Allocation
from jobs.usage.tallies import Hours, Journal
from tests.support.html import text_of
from tests.support.isolation import isolate
from tests.support.objects import batch_job
from tests.support.people import unique
from tests.support.quotas import UNTIL_STOPPED
from tests.support.waiting import eventually

JANUARY = {"start": "2020-01-01", "end": "2020-01-31"}


def usage(person, **query):
    return person.api.get("usage/", params=query).raise_for_status().json()


def allocated(person, **query):
    return {row["key"]: row["allocated"] for row in usage(person, **query)["results"]}


def book(team, who, model, start, hours, per_hour):
    journal = Journal()
    account = journal.account_of(team.namespace, who.user.pk, who.name, model)
    start = datetime.fromisoformat(start).replace(tzinfo=UTC)
    journal.add(account, start, start + timedelta(hours=hours), per_hour)
    tallies.save(journal.tallies())


def test_a_jobs_hours_are_its_pods_time_on_gpus_and_outlive_both(team):
    busy = f"echo 80 > /tmp/gpu-utilization; {UNTIL_STOPPED}"
    job = team.submit(gpuCount=2, command=busy)
    total = eventually(lambda: (found := usage(team.viewer)["total"])["used"] and found, 60)
    assert 0 < total["used"] < total["measured"] <= total["allocated"]

    team.member.api.delete(f"jobs/{job['id']}/").raise_for_status()

    counted = Allocation.objects.filter(namespace=team.namespace, is_counted=True)
    interval = eventually(counted.first)
    Pod.objects.filter(namespace=team.namespace).delete()
    hours = 2 * (interval.ended_at - interval.started_at) / timedelta(hours=1)
    assert allocated(team.viewer, by="user") == {team.member.name: pytest.approx(hours, abs=1e-6)}
    assert usage(team.outsider)["results"] == []


def test_a_pod_that_vanished_while_we_were_away_counts_only_until_we_left(stack):
    left = timezone.now() - timedelta(hours=5)
    facts = PodFacts(left - timedelta(hours=1), "Running", [], {"nvidia.com/gpu": 1})
    pod = Pod(uid=unique(), namespace="gone", node_name="gone", phase="Running", facts=facts)

    with transaction.atomic():
        pods_changed.send(Pod, pods=[pod])
        Source.objects.filter(name=PODS.name).update(state=Source.State.LISTING, confirmed_at=left)
        pod.deleted_at = timezone.now()
        pods_changed.send(Pod, pods=[pod])

        assert Allocation.objects.get(pk=pod.uid).ended_at == left
        transaction.set_rollback(True)


@pytest.mark.parametrize(("init_code", "hours"), [(0, 72), (1, 1)])
def test_an_init_containers_end_is_the_pods_only_if_it_failed(stack, init_code, hours):
    start = timezone.now() - timedelta(hours=72)
    ended = State(terminated=Spell(exit_code=init_code, finished_at=start + timedelta(hours=1)))
    as_the_node_last_said = State(waiting=Spell()) if init_code else State(running=Spell())
    containers = [
        Container("sync", "git", ended, State(), is_init=True),
        Container("main", "python", as_the_node_last_said, State()),
    ]
    facts = PodFacts(start, "Running", containers, {"nvidia.com/gpu": 1})
    pod = Pod(uid=unique(), namespace="gone", node_name="gone", phase="Running", facts=facts)

    with transaction.atomic():
        pods_changed.send(Pod, pods=[pod])
        pod.phase = "Failed"
        pods_changed.send(Pod, pods=[pod])

        held = Allocation.objects.get(pk=pod.uid).ended_at - start
        assert round(held / timedelta(hours=1)) == hours
        transaction.set_rollback(True)


def test_the_hours_of_a_job_made_with_arena_follow_it_to_its_owner(team, kube):
    marks = {"annotations": {"arena.kubeflow.org/username": team.namespace}}
    kube.create(JOBS, batch_job(team.namespace, "by-arena", gpus=1, metadata=marks))
    eventually(lambda: allocated(team.lead, by="user"))

    named = {"kubernetesName": team.namespace}
    team.admin.api.patch(f"users/{team.member.name}/", json=named).raise_for_status()

    eventually(lambda: team.member.name in allocated(team.lead, by="user"))


def test_a_new_pod_is_not_counted_as_nobodys_before_its_job_shows(stack):
    now = timezone.now()
    facts = PodFacts(now, "Running", [], {"nvidia.com/gpu": 1})

    with transaction.atomic():
        pod = Pod.objects.create(uid=unique(), owner_uid="unseen", node_name="a", facts=facts)
        intervals.record([pod])

        assert not counting.countable(now).filter(pk=pod.uid)
        assert counting.countable(now + timedelta(minutes=5)).filter(pk=pod.uid)
        Pod.objects.filter(pk=pod.uid).update(job_id=uuid4())
        assert counting.countable(now).filter(pk=pod.uid)
        transaction.set_rollback(True)


def test_pods_that_a_listing_brought_are_counted_from_their_own_times(team):
    job = team.member.wait_for(team.submit(gpuCount=1), status="SUCCEEDED")
    pod = eventually(Pod.objects.filter(job_id=job["id"], phase="Succeeded").first)

    with transaction.atomic():
        Allocation.objects.filter(pk=pod.uid).delete()
        intervals.record_listed()

        found = Allocation.objects.get(pk=pod.uid)
        assert (found.started_at, found.ended_at) == (pod.facts.bound_at, pod.facts.finished_at)
        transaction.set_rollback(True)


def test_any_period_adds_up_alike_by_team_user_model_and_day(team):
    book(team, team.member, "Alpha", "2020-01-31T12:00", 24, Hours(2))
    book(team, team.member, "Alpha", "2019-12-31T18:00", 12, Hours(1))  # arrives late
    book(team, team.teammate, "Beta", "2020-01-10T00:00", 10, Hours(4))
    book(team, team.teammate, "Beta", "2020-01-10T10:00", -1, Hours(4))  # it had ended earlier

    found = {
        by: allocated(team.viewer, by=by, **JANUARY) for by in ("team", "user", "model", "day")
    }

    assert found == {
        "team": {team.namespace: 66},
        "user": {team.member.name: 30, team.teammate.name: 36},
        "model": {"Alpha": 30, "Beta": 36},
        "day": {"2020-01-01": 6, "2020-01-10": 36, "2020-01-31": 24},
    }
    last_day = allocated(team.admin, by="user", start="2020-02-01", end="2020-02-01")
    assert (last_day[team.member.name], team.teammate.name in last_day) == (24, False)


def test_hours_without_readings_are_unknown_and_not_idle(team):
    book(team, team.member, "Alpha", "2020-01-01T00:00", 10, Hours(1, 1, 0.5))
    book(team, team.teammate, "Alpha", "2020-01-01T00:00", 30, Hours(1))

    answer = usage(team.viewer, by="user", **JANUARY)
    page = team.viewer.web.get(f"/teams/{team.namespace}/usage/", params=JANUARY)

    assert [(row["measured"], row["used"]) for row in answer["results"]] == [(0, None), (10, 5)]
    assert "50%" in text_of(page, "#usage-totals")
    assert "25% of the hours" in text_of(page, "#usage-totals")


def test_in_an_isolated_team_a_member_sees_only_their_own_hours(team, kube):
    isolate(kube, team)
    book(team, team.member, "Alpha", "2020-01-01T00:00", 1, Hours(1))
    book(team, team.teammate, "Alpha", "2020-01-01T00:00", 2, Hours(1))

    assert allocated(team.member, **JANUARY) == {team.namespace: 1}
    assert allocated(team.member, user=team.teammate.name, **JANUARY) == {}
    assert allocated(team.lead, **JANUARY) == {team.namespace: 3}


def test_a_period_that_makes_no_sense_is_refused(team):
    for query in (
        {"start": "2020-02-01", "end": "2020-01-01"},
        {"end": "0001-01-01"},
        {"end": "x"},
    ):
        assert team.member.api.get("usage/", params=query).status_code == 400


def test_an_admin_sets_a_price_and_exports_the_bill_with_text_as_text(team, browse):
    model = f"=SUM({unique()})"
    book(team, team.member, model, "2020-01-01T00:00", 10, Hours(1))
    book(team, team.member, "Alpha", "2020-01-01T00:00", 1, Hours(1))
    page = browse(team.admin, "/usage/prices/")
    page.get_by_label(model).fill("2.5")
    page.get_by_role("button", name="Save the prices").click()

    page.goto(f"/teams/{team.namespace}/usage/?start=2020-01-01&end=2020-01-31")
    expect(page.locator("#usage-totals")).to_contain_text("≥ 25.00 USD")
    expect(page.locator("gpu-charts canvas")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="All details").click()

    rows = csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig")))
    assert {row["Model"]: row["Cost in USD"] for row in rows} == {f"'{model}": "25.0", "Alpha": ""}
