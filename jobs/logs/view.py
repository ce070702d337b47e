"""What one viewer gets: the chosen pods' lines, merged by time."""

import asyncio
import re
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import NamedTuple
from uuid import UUID

from django.utils import timezone

from core.errors import Refusal
from core.live import next_change
from jobs.logs import lines
from jobs.logs.lines import Cursor
from jobs.logs.query import LogQuery
from jobs.logs.roster import Member, Roster
from jobs.logs.track import Bookmark, Track
from jobs.models import Job

MOST_PODS = 64
GATHER_SECONDS = 0.05  # lets ranks that print together be sorted together
STRAGGLER_SECONDS = 2  # how long one pod's silent node may hold up the others

Bookmarks = dict[str, Bookmark | None]  # by the start of the pod's UID

_BOOKMARK = re.compile(r"([^_,]+)(?:_(\d{1,9})_([\dTZ:.-]{30}|)_(\d{1,18}))?")


def parse_bookmarks(text: str) -> Bookmarks:
    bookmarks: Bookmarks = {}
    for entry in filter(None, text.split(",")):
        if not (found := _BOOKMARK.fullmatch(entry)):
            raise Refusal("This is not a place in a log.", field="resume")
        pod, run, stamp, ordinal = found.groups()
        bookmarks[pod] = Bookmark(int(run), Cursor(stamp.encode(), int(ordinal))) if run else None
    return bookmarks


def _key(member: Member) -> str:
    return member.pod.uid[:13]


def _some_of(names: list[str]) -> str:
    return ", ".join(names) if len(names) < 5 else f"{names[0]} and {len(names) - 1} more"


class Batch(NamedTuple):
    lines: bytes
    is_labelled: bool
    notices: list[str]  # what holds now, such as why a pod has no log
    is_current: bool  # whether the past has all been sent
    is_over: bool


class LogView:
    """With bookmarks, it carries on where another left off, in this process or any other."""

    def __init__(self, query: LogQuery, bookmarks: Bookmarks | None = None) -> None:
        self._query = query
        self._bookmarks = bookmarks
        self._tracks: dict[str, Track] = {}
        self._changed = asyncio.Event()
        self.members: list[Member] = []
        self._job: Job
        self._left_out = 0
        self._is_labelled = False

    def bookmarks(self) -> str:
        """For `parse_bookmarks`: the place after the latest batch."""
        entries = []
        for key, track in self._tracks.items():
            if track.bookmark:
                run, (stamp, ordinal) = track.bookmark
                key = f"{key}_{run}_{stamp.decode()}_{ordinal}"
            entries.append(key)
        return ",".join(entries)

    async def follow(self, job_id: UUID) -> AsyncGenerator[Batch, None]:
        """Never ends, since a finished job may be run again."""
        with Roster.join(job_id, self._changed, linger=False) as roster:
            while not (roster.is_done or roster.job):
                await next_change(self._changed, patience=STRAGGLER_SECONDS)
            async with aclosing(self._batches(roster)) as batches:
                async for batch in batches:
                    yield batch

    async def read(
        self, job: Job, members: list[Member], chosen: list[Member]
    ) -> AsyncGenerator[Batch, None]:
        """What the chosen pods have printed so far."""
        self._enlist(job, members, chosen)
        async with aclosing(self._batches(None)) as batches:
            async for batch in batches:
                yield batch
                if batch.is_current:
                    return

    async def _batches(self, roster: Roster | None) -> AsyncGenerator[Batch, None]:
        moved_at = time.monotonic()
        try:
            while True:
                self._changed.clear()
                if roster and not roster.is_done and roster.members is not self.members:
                    assert roster.job
                    self._enlist(roster.job, roster.members, self._query.choose(roster.members))
                tracks = list(self._tracks.values())
                for track in tracks:
                    track.fill()
                awaited = [track for track in tracks if track.is_behind and not track.pending]
                if not awaited:
                    moved_at = time.monotonic()
                if not awaited or (roster and time.monotonic() - moved_at > STRAGGLER_SECONDS):
                    yield self._batch(tracks)
                    if any(track.pending for track in tracks):
                        await asyncio.sleep(0)
                        continue
                await self._pause(tracks)
        finally:
            for track in self._tracks.values():
                track.close()

    async def _pause(self, tracks: list[Track]) -> None:
        if any(track.has_more for track in tracks if not track.pending):
            await asyncio.sleep(0)
        elif any(track.is_behind for track in tracks):
            await next_change(self._changed, patience=STRAGGLER_SECONDS)
        else:
            await self._changed.wait()
            await asyncio.sleep(GATHER_SECONDS if len(tracks) > 1 else 0)

    def _enlist(self, job: Job, members: list[Member], chosen: list[Member]) -> None:
        self.members, self._job = members, job
        self._left_out = max(len(chosen) - MOST_PODS, 0)
        is_wide = not self._query.pod and job.report.pods_needed > 1
        self._is_labelled |= is_wide or len(self._query.choose(members)) > 1
        former, self._tracks = self._tracks, {}
        for member in chosen[:MOST_PODS]:
            key = _key(member)
            # A pod that came after the viewer did is shown from its start.
            known = self._bookmarks
            bookmark = None if known is None else known.get(key, Bookmark(0, Cursor()))
            track = former.pop(key, None) or Track(member, self._query, bookmark, self._changed)
            track.member = member
            self._tracks[key] = track
        for track in former.values():
            track.close()
        self._bookmarks = {}

    def _batch(self, tracks: list[Track]) -> Batch:
        # Lines can go out up to the time that every pod with more to come has reached.
        reached = [lines.last_stamp(t.pending) for t in tracks if t.is_behind and t.pending]
        until = min(reached, default=None)
        chunks = []
        for track in tracks:
            remark, taken = track.take(until)
            if self._query.search:
                taken = lines.matching(taken, self._query.search)
            chunks.append((track.member.label, remark + taken))
        text = lines.merged(chunks) if self._is_labelled else b"".join(c for _, c in chunks)
        is_current = not any(track.is_behind or track.pending for track in tracks)
        has_ended = self._job.is_finished and not any(t.member.pod.is_active for t in tracks)
        is_over = is_current and has_ended and all(track.is_over for track in tracks)
        return Batch(text, self._is_labelled, self._notices(tracks), is_current, is_over)

    def _notices(self, tracks: list[Track]) -> list[str]:
        if not tracks:
            is_finished = self._job.is_finished
            return ["None of its pods is on record." if is_finished else "It has no pods yet."]
        ranks: dict[str, list[str]] = {}
        for track in tracks:
            if track.notice:
                ranks.setdefault(track.notice, []).append(track.member.label)
        notices = [
            f"{_some_of(names)}: {notice}" if self._is_labelled else notice
            for notice, names in ranks.items()
        ]
        if self._left_out:
            notices.append(
                f"This shows {MOST_PODS} of its {MOST_PODS + self._left_out:,} pods. "
                "Choose any other, or download the log to get them all."
            )
        return notices


async def as_text(job: Job, members: list[Member], query: LogQuery) -> AsyncGenerator[bytes, None]:
    """The log as plain text, in which notices are lines too."""
    chosen = query.choose(members)
    if query.follow:
        groups = [LogView(query).follow(job.pk)]
    else:
        starts = range(0, len(chosen) or 1, MOST_PODS)
        groups = [LogView(query).read(job, members, chosen[at : at + MOST_PODS]) for at in starts]
    for number, group in enumerate(groups, 1):
        told: list[str] = []
        async with aclosing(group) as batches:
            async for batch in batches:
                text = batch.lines
                if batch.is_current:
                    news = [notice for notice in batch.notices if notice not in told]
                    if number < len(groups):
                        news.append(f"The next pods follow: {MOST_PODS} are merged at a time.")
                    now = lines.stamp_for(timezone.now())
                    text += b"".join(lines.note(notice, now) for notice in news)
                    told = batch.notices
                if text:
                    yield text if query.timestamps else lines.without_stamps(text)
                if batch.is_over:
                    break
