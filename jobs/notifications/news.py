"""Records what happened to jobs, and decides who hears of it."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.dispatch import receiver
from django.utils import timezone

from core import background, live
from jobs.models import Intent, Job, Transition
from jobs.notifications.models import Delivery, Destination, Event, News, Notification
from jobs.notifications.preferences import PreferencesInput
from jobs.presets.scrubbing import scrubbed
from jobs.secrecy import without_secrets
from jobs.signals import diagnosed, transitioned
from jobs.status import Status
from teams.models import User

TASK = "jobs.tasks.notify"
STALE_AFTER = timedelta(days=1)
VERDICT_PATIENCE = timedelta(minutes=1)
KEPT = timedelta(days=30)
MOST_AT_ONCE = 100

OF_STATUS = {
    Status.RUNNING: (Event.STARTED, "started"),
    Status.SUCCEEDED: (Event.ENDED, "succeeded"),
    Status.STOPPED: (Event.ENDED, "was stopped"),
    Status.FAILED: (Event.FAILED, "failed"),
}


@receiver(transitioned)
def _follow_transitions(transitions: list[Transition], **_: Any) -> None:
    found, oldest = [], timezone.now() - STALE_AFTER
    for each in transitions:
        job = each.job
        if each.status in OF_STATUS and job.intent != Intent.DISCARD:
            event, verb = OF_STATUS[Status(each.status)]
            # A listing finds jobs long after they started.
            at = job.started_at or each.at if event == Event.STARTED else each.at
            if at > oldest:
                found.append(News(job=job, key=event, event=event, headline=f"{job} {verb}", at=at))
    heard = set(Destination.objects.values_list("team__namespace", flat=True)) if found else ()
    if found := [each for each in found if each.job.owner_id or each.job.namespace in heard]:
        News.objects.bulk_create(found, ignore_conflicts=True)
        background.soon(TASK)


@receiver(diagnosed)
def _follow_diagnoses(job: Job, **_: Any) -> None:
    if job.status == Status.FAILED:
        background.soon(TASK)


def tell(job: Job, event: Event, key: str, text: str) -> None:
    """For idleness. Call it in a transaction."""
    headline = f"{job} {'will be stopped' if event == Event.WARNED else 'is idle'}"
    facts = {"event": event, "headline": headline, "text": text, "at": timezone.now()}
    _spread(News.objects.create(job=job, key=key, **facts))
    background.soon(TASK)


def reader_of(job: Job) -> User | None:
    """Its owner, for as long as they may see it."""
    owner = job.owner
    may_see = owner and owner.is_active and owner.access.scope.sees_job(job.namespace, owner.pk)
    return owner if may_see else None


def was_shown(job: Job, key: str) -> bool:
    return Notification.objects.filter(user=job.owner, news__job=job, news__key=key).exists()


def spread() -> None:
    waiting = News.objects.filter(is_spread=False).select_related("job__owner").order_by("at", "pk")
    impatient = timezone.now() - VERDICT_PATIENCE
    batch = waiting[:MOST_AT_ONCE]
    ready = [each for each in batch if _has_verdict(each) or each.heard_at < impatient]
    for each in ready:
        each.text = _text_of(each)
    if ready:
        with transaction.atomic():  # so that a sender sees them together, and makes one message
            for each in ready:
                _spread(each)
    if len(ready) == MOST_AT_ONCE:
        background.soon(TASK)


def forget_old() -> None:
    old = News.objects.filter(at__lt=timezone.now() - KEPT).values_list("pk", flat=True)
    News.objects.filter(pk__in=list(old[: 10 * MOST_AT_ONCE])).delete()


def _has_verdict(news: News) -> bool:
    return news.event != Event.FAILED or not news.job.diagnosis.is_provisional


def _text_of(news: News) -> str:
    job = news.job
    if news.event == Event.STARTED:
        gpus = job.requested_gpus
        return f"It has {gpus:,} GPU{'s' * (gpus != 1)}." if gpus else ""
    # A verdict quotes the log, where a job may have printed its variables.
    return scrubbed({"reason": without_secrets(job.reason, job.pk)})["reason"]


def _spread(news: News) -> None:
    # Only one of two workers gets past this.
    if not News.objects.filter(pk=news.pk, is_spread=False).update(is_spread=True, text=news.text):
        return
    job, now, is_warning = news.job, timezone.now(), news.event == Event.WARNED
    owner = reader_of(job)
    is_own_doing = owner and news.event == Event.ENDED and job.stopped_by == owner.username
    if owner and not is_own_doing:
        wanted = PreferencesInput.of(owner)
        if is_warning or news.event in wanted.in_page:
            Notification.objects.create(user=owner, news=news)
            live.publish([Notification.topic_of(owner.pk)])
        if settings.SENDS_MAIL and owner.email and (is_warning or news.event in wanted.by_mail):
            Delivery.objects.create(news=news, user=owner, due_at=now)
    # Kubernetes' times are whole seconds.
    older = Destination.objects.filter(created_at__lt=news.at + timedelta(seconds=1))
    for destination in older.filter(team__namespace=job.namespace, team__is_isolated=False):
        if (Event.IDLE if is_warning else news.event) in destination.events:
            Delivery.objects.create(news=news, destination=destination, due_at=now)
