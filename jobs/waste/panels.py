from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self
from uuid import UUID

from django.utils import timezone

from core.panels import Panel
from core.prepared import Prepared
from core.replies import Reply
from jobs.models import Job
from jobs.usage.models import IdleDay
from jobs.waste import advice, spells
from jobs.waste.advice import Advice
from jobs.waste.models import IdleSpell

_idle_hours = Prepared(lambda job_id: IdleDay.objects.filter(job_id=job_id).values_list("hours"))


class JobWaste(Reply):
    idle_hours: float  # among those that were measured
    idle_since: datetime | None  # if all its GPUs are idle now
    stop_at: datetime | None  # if its owner has been warned
    advice: list[Advice]

    @classmethod
    def of(cls, job: Job) -> Self:
        hours = sum(each for (each,) in _idle_hours(job.pk))
        current = IdleSpell.objects.filter(seen_at__gt=timezone.now() - spells.longest_gap())
        spell = None if job.is_finished else current.filter(pk=job.pk).first()
        since, stop_at = (spell.since, spell.stop_at) if spell else (None, None)
        return cls(round(float(hours), 6), since, stop_at, advice.for_job(job))


@dataclass(frozen=True)
class WastePanel(Panel):
    template = "jobs/waste/panel.html"

    job_id: UUID

    def topics(self) -> set[str]:
        return {Job.topic_of(self.job_id)}

    def context(self) -> dict[str, Any]:
        return {"waste": JobWaste.of(Job.with_id(self.job_id))}
