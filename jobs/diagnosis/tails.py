"""Reads the ends of some logs, from their nodes or from the archive."""

import asyncio
from collections import deque
from contextlib import aclosing, suppress

from jobs.diagnosis.failure import Suspect
from jobs.diagnosis.reading import TAIL_LINES, Line
from jobs.logs.query import LogQuery
from jobs.logs.roster import members_of
from jobs.logs.view import LogView
from jobs.models import Job

MOST_LOGS = 16  # of one job
PATIENCE_SECONDS = 10


def tails_of(job: Job, suspects: list[Suspect]) -> dict[str, list[Line]]:
    """By pod UID. A log that cannot be had in time is empty."""
    members = members_of(job)

    async def read(suspect: Suspect) -> tuple[str, list[Line]]:
        assert suspect.container
        query = LogQuery(
            pod=suspect.pod.uid,
            container=suspect.container.name,
            previous=suspect.is_previous_run,
            tail=TAIL_LINES,
        )
        tail: deque[Line] = deque(maxlen=TAIL_LINES)
        with suppress(TimeoutError):
            batches = LogView(query).read(job, members, query.choose(members))
            async with asyncio.timeout(PATIENCE_SECONDS), aclosing(batches):
                async for batch in batches:
                    tail.extend(map(Line.of, batch.lines.split(b"\n")[:-1]))
        return suspect.pod.uid, list(tail)

    async def read_all() -> dict[str, list[Line]]:
        with_logs = [each for each in suspects if each.container][:MOST_LOGS]
        return dict(await asyncio.gather(*map(read, with_logs)))

    return asyncio.run(read_all())
