"""Tells owners of idle jobs, and stops those jobs where a team has asked for it."""

import logging
from datetime import timedelta
from typing import Self

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from pydantic import Field

from cluster.prometheus import one_of, prometheus
from core import live
from core.errors import Refusal
from jobs import actions
from jobs.models import Job
from jobs.notifications import news
from jobs.notifications.models import Event
from jobs.waste import spells
from jobs.waste.models import IdlePolicy, IdleSpell
from nodes import fleet
from nodes.metrics.catalog import METRICS, UUID_LABELS, Labels, selector
from nodes.metrics.readings import BUSY_PERCENT, read_cards
from teams import audit
from teams.inputs import Input
from teams.models import Team, User

MINUTE = timedelta(minutes=1)
NOTICE_AFTER = 30 * MINUTE
MOST_MINUTES = 7 * 24 * 60
FRESH_SECONDS = 90
STOPS_AT_ONCE = 5
STOPPER = "its team's idle policy"

logger = logging.getLogger(__name__)


class IdlePolicyInput(Input):
    is_enabled: bool = Field(False, title="Stop idle jobs")
    warn_after_minutes: int = Field(
        60, ge=10, le=MOST_MINUTES, title="Minutes of idling until the owner is warned"
    )
    stop_after_minutes: int = Field(
        60, ge=10, le=MOST_MINUTES, title="Minutes from the warning until the job is stopped"
    )

    @classmethod
    def of(cls, team: Team) -> Self:
        if not (policy := IdlePolicy.objects.filter(team=team).first()):
            return cls()
        return cls(
            is_enabled=True,
            warn_after_minutes=policy.warn_after // MINUTE,
            stop_after_minutes=policy.stop_after // MINUTE,
        )


def set_policy(actor: User, team: Team, given: IdlePolicyInput) -> IdlePolicyInput:
    """Warnings that were given under other terms no longer count."""
    with audit.recording(actor, "team.idle-policy", team.name, namespace=team.namespace) as details:
        actor.access.check_team_admin(team.namespace, "set its idle policy")
        warn, stop = given.warn_after_minutes, given.stop_after_minutes
        details.append(
            f"warn after {warn} min, stop {stop} min later" if given.is_enabled else "off"
        )
        with transaction.atomic():
            if given != IdlePolicyInput.of(team):
                IdlePolicy.objects.filter(team=team).delete()
                IdleSpell.objects.filter(job__namespace=team.namespace).update(stop_at=None)
                if given.is_enabled:
                    IdlePolicy.objects.create(
                        team=team, warn_after=warn * MINUTE, stop_after=stop * MINUTE
                    )
    return IdlePolicyInput.of(team)


def enforce() -> None:
    now = timezone.now()
    rows = IdlePolicy.objects.select_related("team")
    policies = {} if settings.READ_ONLY else {each.team.namespace: each for each in rows}
    current = IdleSpell.objects.filter(seen_at__gt=now - spells.longest_gap())
    overdue = []
    for spell in current.filter(since__lt=now - 10 * MINUTE).select_related("job__owner"):
        policy = policies.get(spell.job.namespace) if news.reader_of(spell.job) else None
        if not policy:
            if not spell.is_announced and now - spell.since >= NOTICE_AFTER:
                _announce(spell, None)
        elif not spell.stop_at:
            if now - spell.since >= policy.warn_after:
                _announce(spell, policy)
        elif spell.stop_at <= spell.seen_at and news.was_shown(spell.job, _key_of(spell)):
            overdue.append(spell)
    for spell in overdue[:STOPS_AT_ONCE]:
        try:
            _stop(spell)
        except Refusal as refusal:
            logger.warning("Could not stop the idle job %s: %s", spell.job_id, refusal)


def _key_of(spell: IdleSpell) -> str:
    return f"idle/{(spell.stop_at or spell.since).timestamp()}"


def _announce(spell: IdleSpell, policy: IdlePolicy | None) -> None:
    now, job = timezone.now(), spell.job
    text = f"All its GPUs have been idle for {(now - spell.since) // MINUTE:,} minutes. "
    unchanged = IdleSpell.objects.filter(pk=spell.pk, since=spell.since, stop_at=None)
    if policy:
        spell.stop_at = now + policy.stop_after
        deadline = f"{spell.stop_at:%H:%M UTC on %-d %B}"
        text += f"Its team's policy stops it at {deadline}, unless one gets busy."
    else:
        text += "If it is done or stuck, stop it to free them."
    with transaction.atomic():
        if unchanged.update(is_announced=True, stop_at=spell.stop_at):
            news.tell(job, Event.WARNED if policy else Event.IDLE, _key_of(spell), text)
            live.publish([Job.topic_of(job.pk)])
            if policy:
                audit.record(
                    None, "job.idle-warning", job.name, namespace=job.namespace, detail=text
                )


def _stop(spell: IdleSpell) -> None:
    job = spell.job
    unchanged = IdleSpell.objects.filter(pk=spell.pk, stop_at=spell.stop_at)
    if not is_idle_just_now(job):
        unchanged.delete()
    elif unchanged.delete()[0]:  # only one of two workers gets past this
        detail = f"id: {job.pk}; idle since {spell.since:%Y-%m-%d %H:%M} UTC, by the idle policy"
        with audit.recording(None, "job.stop", job.name, namespace=job.namespace, detail=detail):
            actions.take_down(job, STOPPER)


def is_idle_just_now(job: Job) -> bool:
    """Prometheus repeats a series' last sample for five minutes, so ask for new ones."""
    nodes = list(fleet.current().by_name.values())
    uuids = {card.uuid for job_id, card in spells.idle_cards(nodes) if job_id == job.pk}
    if not (server := prometheus()) or job.pk not in spells.idle_jobs(nodes) or "" in uuids:
        return False
    # The range alone would also bring back the series of the cards' earlier holders.
    fresh = (
        f"{current} and on (__name__, {label}) last_over_time({current}[{FRESH_SECONDS}s])"
        for label in UUID_LABELS
        for current in [selector(METRICS, one_of(label, uuids))]
    )
    found = [series for promql in fresh for series in server.query(promql, Labels).data.result]
    cards = read_cards((series.metric, series.value[1]) for series in found)
    loads = {card.uuid: card.utilization for card in cards if card.utilization is not None}
    return all(loads.get(uuid, BUSY_PERCENT) < BUSY_PERCENT for uuid in uuids)
