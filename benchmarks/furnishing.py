"""Turns every feature on, and gives it the records of a site that has been in use for a year."""

import time
from collections import defaultdict
from datetime import timedelta
from itertools import cycle
from random import Random
from typing import Any

from django.db import connection, transaction
from django.db.models import F
from django.utils import timezone

from benchmarks.bench import Bench
from benchmarks.fleet import CARDS_PER_NODE, MODELS, NAMESPACES, SUBJECTS, TASKS
from cluster.models import Event as ClusterEvent
from cluster.models import Pod
from core.db import upsert
from jobs.logs import turns
from jobs.logs.models import LogTurn
from jobs.models import Job
from jobs.notifications.models import Event, News, Notification
from jobs.schedules.models import Outcome, Run, Schedule
from jobs.usage import tallies
from jobs.usage.models import Books, IdleDay
from jobs.usage.tallies import Hours, Journal
from models_registry.models import ModelVersion, Numbering, RegisteredModel
from nodes.metrics import history
from nodes.models import FleetSample
from teams.access import Role
from teams.models import AuditEntry, Membership, Team, User

YEAR, TICK = timedelta(days=365), timedelta(microseconds=1)
MODEL_NAMES = [model.replace("-", " ") for model in MODELS]
VERSIONS_EACH = 20
ELASTIC_JOB = "elastic"
SERVICE = {"type": "custom-serving", "restApiPort": 8000}

People = dict[str, list[User]]  # by namespace


def job_spec(name: str, **more: Any) -> dict[str, Any]:
    """For the member's team."""
    usual = {"type": "pytorchjob", "image": "python:3", "command": "python train.py", "gpuCount": 1}
    return {**usual, "namespace": NAMESPACES[0], "name": name, **more}


def furnish(bench: Bench) -> None:
    """All amounts go with the fleet's size: a user for each node, a model for every ten."""
    chance, size = bench.chance("furnishing"), bench.fleet.node_count
    people = _people(size)
    jobs = _owned_jobs(people)
    _events(jobs)
    _notifications(jobs, both := [bench.admin.user, bench.member.user])
    audit_entries(jobs)
    idle_days(jobs)
    _models(people, max(size // 10, len(NAMESPACES)))
    _schedules(jobs, both, max(size // 5, len(NAMESPACES)))
    _year_of_usage(people, chance)
    _month_of_samples(size * CARDS_PER_NODE, chance)
    _log_turns(chance)
    _team_settings(bench)
    _submissions(bench)
    settle_database()


def settle_database() -> None:
    """PostgreSQL would have done this by itself, had the rows come over months."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("VACUUM ANALYZE")


def _people(count: int) -> People:
    teams = Team.objects.bulk_create(Team(name=name, namespace=name) for name in NAMESPACES)
    people = defaultdict(list)
    with transaction.atomic():
        for number, team in zip(range(count), cycle(teams)):
            user = User.objects.create_user(f"example-{number}")
            Membership.objects.create(team=team, user=user, role=Role.MEMBER)
            people[team.namespace].append(user)
    return people


def _owned_jobs(people: People) -> list[Job]:
    jobs = list(Job.objects.order_by("name"))
    owners = {namespace: cycle(members) for namespace, members in people.items()}
    owned = defaultdict(list)
    for job in jobs:
        job.owner = next(owners[job.namespace])
        owned[job.owner].append(job.pk)
    with transaction.atomic():
        for owner, ids in owned.items():
            Job.objects.filter(pk__in=ids).update(owner=owner)
    return jobs


def _events(jobs: list[Job]) -> None:
    """Those that Kubernetes has expired, and the mirror keeps."""
    alike = {"subject_kind": "PyTorchJob", "is_warning": False, "count": 1, "expired": True}
    events = [
        ClusterEvent(
            uid=f"{job.uid}/{reason}",
            subject_uid=job.uid,
            subject_name=job.name,
            reason=reason,
            message=f"Created for {job.name}",
            last_seen_at=job.created_at,
            **alike,
        )
        for job in jobs
        for reason in ("SuccessfulCreatePod", "SuccessfulCreateService")
    ]
    upsert(ClusterEvent, events)


def _notifications(jobs: list[Job], readers: list[User]) -> None:
    some = [job for job in jobs if job.namespace == NAMESPACES[0]][:200]
    alike = {"key": "example", "event": Event.STARTED, "at": timezone.now(), "is_spread": True}
    news = News.objects.bulk_create(
        News(job=job, headline=f"{job.name} started", **alike) for job in some
    )
    Notification.objects.bulk_create(
        Notification(user=user, news=each) for user in readers for each in news
    )


def audit_entries(jobs: list[Job]) -> None:
    AuditEntry.objects.bulk_create(
        AuditEntry(
            at=job.created_at,
            actor=job.owner.username if job.owner else "",
            action="job.submit",
            namespace=job.namespace,
            subject=job.name,
        )
        for job in jobs
    )


def idle_days(jobs: list[Job]) -> None:
    IdleDay.objects.bulk_create(
        IdleDay(job_id=job.pk, day=job.created_at.date(), hours=1 + number % 7)
        for number, job in enumerate(jobs[::12])
    )


def _models(people: People, count: int) -> None:
    models = RegisteredModel.objects.bulk_create(
        RegisteredModel(
            namespace=namespace,
            name=f"{subject}-{number}",
            owner=people[namespace][0],
            aliases={"best": VERSIONS_EACH},
        )
        for number, namespace, subject in zip(range(count), cycle(NAMESPACES), cycle(SUBJECTS))
    )
    Numbering.objects.bulk_create(
        Numbering(namespace=model.namespace, name=model.name, last=VERSIONS_EACH)
        for model in models
    )
    ModelVersion.objects.bulk_create(
        ModelVersion(
            model=model,
            number=number,
            source=(source := f"s3://models/{model.name}/{number}"),
            location=source,
            tags={"accuracy": f"0.{70 + number}"},
            owner=model.owner,
        )
        for model in models
        for number in range(1, VERSIONS_EACH + 1)
    )


def _schedules(jobs: list[Job], owners: list[User], count: int) -> None:
    admin, member = owners
    schedules = Schedule.objects.bulk_create(
        Schedule(
            namespace=namespace,
            name=f"nightly-{number}",
            owner=member if namespace == NAMESPACES[0] else admin,
            spec=job_spec(f"nightly-{number}", namespace=namespace),
            terms={"schedule": "0 3 * * *"},
            next_run_at=timezone.now() + timedelta(days=1),
        )
        for number, namespace in zip(range(count), cycle(NAMESPACES))
    )
    theirs = {name: cycle([job for job in jobs if job.namespace == name]) for name in NAMESPACES}
    Run.objects.bulk_create(
        Run(schedule=schedule, outcome=Outcome.SUBMITTED, job=job, job_name=job.name)
        for schedule in schedules
        for _, job in zip(range(10), theirs[schedule.namespace], strict=False)
    )


def _year_of_usage(people: People, chance: Random) -> None:
    """It keeps the cards about 80% allocated."""
    Books.objects.update_or_create(pk=1, defaults={"prices": dict.fromkeys(MODEL_NAMES, 2.5)})
    now = timezone.now()
    for namespace, members in people.items():
        journal = Journal()
        for user in members:
            for model in MODEL_NAMES:
                account = journal.account_of(namespace, user.pk, user.username, model)
                start = now - YEAR
                while (start := start + timedelta(days=chance.uniform(0, 16))) < now:
                    end = min(start + timedelta(days=chance.uniform(0, 12)), now)
                    gpus = chance.choice([1, 2, 4, 8, 10])
                    journal.add(account, start, end, Hours(gpus, gpus, gpus * chance.random()))
                    start = end
        with transaction.atomic():
            Books.objects.update(counted_until=F("counted_until") + TICK)  # voids a count under way
            tallies.save(journal.tallies())


def _month_of_samples(cards: int, chance: Random) -> None:
    now = int(time.time())
    samples = [
        FleetSample(at, cards, 0.8 * cards, 0.7 * cards, chance.uniform(40, 60), 4e4 * cards, 3e5)
        for at in range(now - int(history.KEPT.total_seconds()), now - 60, 15)
    ]
    upsert(FleetSample, samples)


def _log_turns(chance: Random) -> None:
    """As once the first listing's backlog is saved: only running pods still come round."""
    now, rows = timezone.now(), []
    for pod in Pod.objects.exclude(phase="Pending"):
        rows.append(turn := LogTurn(pod.uid, saved_at=now))
        if pod.is_active:
            turn.due_at = now + chance.random() * (turns.next_after(turn, pod, printed=0) - now)
    upsert(LogTurn, rows)


def _team_settings(bench: Bench) -> None:
    ample = bench.fleet.node_count * CARDS_PER_NODE + 8000  # with room for the largest preview
    quota = {"gpus": ample, "gpusPerUser": ample, "gpusByModel": {"H100": ample}}
    policy = {"isEnabled": True, "warnAfterMinutes": 240, "stopAfterMinutes": 240}
    ask = bench.admin.json
    for namespace in NAMESPACES:
        team = f"/api/v1/teams/{namespace}"
        ask(f"{team}/", "PATCH", {"quota": quota})
        ask(f"{team}/idle-policy/", "PUT", policy)
        ask(f"{team}/secrets/", "POST", {"name": "hub", "key": "HF_TOKEN", "value": "example"})
        ask("/api/v1/presets/", "POST", {"name": "Small", "namespace": namespace})
        for task in TASKS:
            template = {"name": task, "job": job_spec(task, namespace=namespace)}
            ask("/api/v1/templates/", "POST", template)


def _submissions(bench: Bench) -> None:
    """No controller runs, so these stay pending."""
    elastic = {"workers": 2, "minWorkers": 1, "maxWorkers": 4}
    model = {"modelName": f"{SUBJECTS[0]}-0"}
    bench.member.json("/api/v1/jobs/", "POST", job_spec(ELASTIC_JOB, **elastic, **model))
    for number in range(max(bench.fleet.node_count // 50, 1)):
        for version in ("v1", "v2"):
            spec = job_spec(f"api-{number}", version=version, **SERVICE)
            bench.member.json("/api/v1/jobs/", "POST", spec)
