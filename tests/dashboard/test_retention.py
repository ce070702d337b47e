"""Rows are made old, and the running worker forgets them."""

from datetime import timedelta

from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import transaction
from django.utils import timezone

from cluster.events import events_of_job
from cluster.models import Event, Owner, Pod
from dashboard import retention
from jobs.models import Job, LogPart
from jobs.usage.models import Allocation, Tally
from models_registry.models import ModelVersion, RegisteredModel
from teams.models import AuditEntry
from tests.support.people import unique
from tests.support.waiting import eventually


def ago(days):
    return timezone.now() - timedelta(days)


def old_job(team, **fields):
    long_ago = ago(settings.JOB_DAYS + 1)
    facts = {"type": "job", "resource": "jobs.batch", "status": "SUCCEEDED", "uid": unique()}
    times = {"created_at": long_ago, "finished_at": long_ago, "removed_at": long_ago}
    return Job.objects.create(namespace=team.namespace, name=unique(), **facts | times | fields)


def test_an_old_job_goes_with_all_its_parts_and_its_gpu_hours_stay(team):
    job = team.submit(gpuCount=1, command="sleep 2; echo done")
    team.member.wait_for(job, status="SUCCEEDED")
    team.member.api.delete(f"jobs/{job['id']}/").raise_for_status()
    row, pods = Job.objects.filter(pk=job["id"]), Pod.objects.filter(job_id=job["id"])
    allocations = Allocation.objects.filter(namespace=team.namespace)
    eventually(lambda: row.get().removed_at and not pods.present().exists())
    eventually(allocations.filter(is_counted=True).exists)
    hours = Tally.objects.filter(account__namespace=team.namespace).order_by("pk").values()
    before, events = list(hours), [event.pk for event in events_of_job(job["id"])]
    long_ago = ago(settings.JOB_DAYS + 1)

    Event.objects.filter(pk__in=events).update(expired=True)
    allocations.update(ended_at=long_ago)
    LogPart.objects.filter(job=job["id"]).update(saved_at=long_ago)
    row.update(created_at=long_ago, removed_at=long_ago)

    eventually(lambda: not row.exists() and not allocations.exists(), 90)
    assert team.member.api.get(f"jobs/{job['id']}/").status_code == 404
    assert events
    assert not Event.objects.filter(pk__in=events).exists()
    assert not pods.exists()
    assert not Owner.objects.filter(job_id=job["id"]).exists()
    eventually(lambda: not (settings.DATA_DIR / "files/logs" / job["id"]).exists())
    assert list(hours.all()) == before
    assert before[0]["allocated"] > 0


def test_a_job_stays_while_anything_needs_it(team):
    in_cluster, lately_removed = old_job(team, removed_at=None), old_job(team, removed_at=ago(1))
    with transaction.atomic():  # or the worker might come between
        trainer, with_logs, _forgotten = old_job(team), old_job(team), old_job(team)
        model = RegisteredModel.objects.create(namespace=team.namespace, name=unique())
        ModelVersion.objects.create(model=model, number=1, job=trainer)
        part = {"run": unique(), "number": 0, "ordinal": 0, "bytes_so_far": 0, "is_last": True}
        with_logs.log_parts.create(file=f"logs/{unique()}", **part)

    retention.forget_old()

    left = Job.objects.filter(namespace=team.namespace)
    assert set(left) == {in_cluster, lately_removed, trainer, with_logs}
    left.delete()


def test_old_events_and_sessions_go_and_the_audit_log_only_when_asked(team, settings):
    name = unique()
    for uid, days in (("old", settings.EVENT_DAYS + 1), ("new", settings.EVENT_DAYS - 1)):
        facts = {"is_warning": False, "count": 1, "expired": True, "subject_name": name}
        Event.objects.create(uid=name + uid, last_seen_at=ago(days), **facts)
    Session.objects.filter(pk=team.viewer.session_key).update(expire_date=ago(1))
    AuditEntry.objects.create(at=ago(5000), subject=name)
    assert team.member.session_key

    retention.forget_old()

    assert [event.uid for event in Event.objects.filter(subject_name=name)] == [name + "new"]
    assert not Session.objects.filter(pk=team.viewer.session_key).exists()
    assert team.member.web.get("/").status_code == 200
    assert AuditEntry.objects.filter(subject=name).exists()

    settings.AUDIT_DAYS = 4999
    retention.forget_old()

    assert not AuditEntry.objects.filter(subject=name).exists()
