from collections.abc import Callable
from typing import NamedTuple

from core.errors import Clash
from jobs.drafts import current_site
from jobs.kinds.base import Site
from jobs.lifecycle import scaling, suspension
from jobs.models import Job


class Obstacles(NamedTuple):
    """Why an unfinished job cannot be suspended or scaled now. Empty where it can."""

    suspend: str
    scale: str

    @classmethod
    def of(cls, job: Job) -> "Obstacles":
        site = current_site()

        def why_not(check: Callable[[Job, Site], object]) -> str:
            try:
                check(job, site)
            except Clash as clash:
                return str(clash)
            return ""

        return cls(why_not(suspension.check), why_not(scaling.leeway_of))
