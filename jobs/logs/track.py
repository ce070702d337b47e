"""One viewer's way through one pod's log, from run to run."""

import asyncio
from bisect import bisect_left, bisect_right
from contextlib import ExitStack
from typing import NamedTuple

from cluster.logs import CHUNK_BYTES, STAMP_BYTES, Run, kept_runs
from cluster.pod_facts import Container
from jobs.logs import lines
from jobs.logs.lines import Cursor, Skipper
from jobs.logs.query import LogQuery, moment_of
from jobs.logs.roster import Member
from jobs.logs.spool import Block, Spool


class Bookmark(NamedTuple):
    run: int
    cursor: Cursor


class Track:
    """With no bookmark, it starts where the query says."""

    def __init__(
        self, member: Member, query: LogQuery, bookmark: Bookmark | None, changed: asyncio.Event
    ) -> None:
        self.member = member
        self.bookmark = bookmark
        self.pending = b""
        self.has_more = False  # that can be read at once, after `pending`
        self.is_behind = False  # it has more, or more of the past is on its way
        self.is_over = False  # nothing more will come, as far as we know
        self.notice = ""
        self._query = query
        self._changed = changed
        self._joined = ExitStack()
        self._spool: Spool | None = None
        self._block: Block | None = None
        self._offset = 0
        self._last_line: int | None = None
        self._skipper = Skipper(Cursor())
        self._run = 0
        self._past_runs: list[int] = []  # those to which `tail` and `since` are yet to be applied
        self._remark = ""

    def close(self) -> None:
        self._joined.close()
        self._spool = self._block = self._last_line = None

    def fill(self) -> None:
        """Tops up `pending` with what there is. It never waits."""
        container = self.member.container(self._query.container)
        assert container
        self.has_more = self.is_behind = False
        spool = self._spool or self._open(container)
        if spool is None:
            return
        is_done = spool.is_done
        needs_the_end = self._run in self._past_runs and self._query.tail is not None
        # While its node does not answer, what was saved has to do.
        has_the_end = spool.is_loaded or (spool.problem and spool.lines)
        if not self._block and (has_the_end or not needs_the_end):
            self._seek(spool)
        self.has_more = self._read(spool)
        self.notice = spool.problem
        place = kept_runs(container).get(self._run)
        is_ending = place is None or place.has_ended or not self.member.pod.is_active
        if is_ending:
            spool.expect_end()
        is_loading = not (is_done or spool.problem) and (is_ending or not spool.is_loaded)
        self.is_behind = self.has_more or is_loading
        self.is_over = not self.is_behind and (is_done or not self._query.follow)
        if self.is_over and not self.pending and self._has_later_run(container):
            is_last = self._is_cut_off(container) and self._run + 1 == container.restarts
            fate = ", cut off because the job had failed" if is_last else ""
            self._remark = f"{spool.problem} Restart {self._run + 1} of “{container.name}”{fate}."
            self.bookmark = Bookmark(self._run + 1, Cursor())
            self.close()
            self.fill()
        elif self.is_over and self._has_later_run(container):
            self.is_over = False
            self.has_more = self.is_behind = True

    def take(self, until: bytes | None) -> tuple[bytes, bytes]:
        """Returns a line of our own if one is due, and the pending lines up to a time."""
        taken, self.pending = (
            lines.split_after(self.pending, until) if until else (self.pending, b"")
        )
        if not taken:
            return b"", b""
        assert self.bookmark
        self.bookmark = Bookmark(self._run, self.bookmark.cursor.after(taken))
        remark, self._remark = self._remark, ""
        return lines.note(remark, taken[:STAMP_BYTES]) if remark else b"", taken

    def _has_later_run(self, container: Container) -> bool:
        goes_on = (self._query.follow or self._is_cut_off(container)) and not self._query.previous
        return goes_on and max(kept_runs(container), default=0) > self._run

    def _is_cut_off(self, container: Container) -> bool:
        return container.name in self.member.cut_off

    def _open(self, container: Container) -> Spool | None:
        runs = kept_runs(container)
        if self._query.previous:
            runs = {number: place for number, place in runs.items() if place.previous}
        if not runs:
            self.is_over = True
            if kept_runs(container):
                self.notice = f"Container “{container.name}” has not restarted: no previous run."
            else:
                self.notice = self.member.why_no_log(container)
            if not self._query.previous:  # all that it prints will be news
                self.bookmark = self.bookmark or Bookmark(container.restarts, Cursor())
            return None
        if not self.bookmark:
            self._past_runs = sorted(runs) if self._is_cut_off(container) else [max(runs)]
        self._run = self.bookmark.run if self.bookmark else self._past_runs[0]
        pod = self.member.pod
        run = Run(pod.namespace, pod.name, pod.uid, container.name, self._run)
        joining = Spool.join(run, self._changed, linger=self._query.follow)
        self._spool = self._joined.enter_context(joining)
        return self._spool

    def _seek(self, spool: Spool) -> None:
        if self._run in self._past_runs:
            self._past_runs.remove(self._run)
            self.bookmark = Bookmark(self._run, self._first_cursor(spool))
        assert self.bookmark
        cursor = self.bookmark.cursor
        index = bisect_left(spool.blocks, cursor.stamp, key=lambda block: block.before.stamp)
        self._block, self._offset = spool.blocks[max(index - 1, 0)], 0
        self._skipper = Skipper(cursor)
        if self._block.first_line and not cursor.ordinal and not index:
            self._remark = lines.MISSING

    def _first_cursor(self, spool: Spool) -> Cursor:
        since, tail = self._query.since, self._query.tail
        cursor = Cursor(lines.stamp_for(moment_of(since)) if since else b"")
        if tail is None or (first := spool.lines - tail) <= spool.blocks[0].first_line:
            return cursor
        block = spool.blocks[bisect_right(spool.blocks, first, key=lambda b: b.first_line) - 1]
        text = block.read(0)
        rest = text.split(b"\n", first - block.first_line)[-1]
        return max(cursor, block.before.after(text.removesuffix(rest)))

    def _read(self, spool: Spool) -> bool:
        """Reads at most a block, and returns whether there is more."""
        if self._block and self._block.file.closed:  # this viewer is too slow for the spool
            self.pending = b""
            self._seek(spool)
        block = self._block
        if block is None:
            return False
        if len(self.pending) < CHUNK_BYTES:
            if self._offset == block.size and block.next:
                block = self._block = block.next
                self._offset = 0
            if self._offset < block.size:
                self.pending += self._skipper.feed(block.read(self._offset))
                self._offset = block.size
        # A download ends where the log did when it was asked for, however fast that grows.
        if not self._query.follow and spool.is_loaded and not spool.is_done:
            self._last_line = self._last_line or spool.lines
            if block.first_line >= self._last_line:
                return False
        return bool(block.next) or self._offset < block.size
