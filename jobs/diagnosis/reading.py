"""Finds what a log's tail says of its end. Pure, and bounded by the tail's size."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple

from jobs.diagnosis.answer import LINE_LIMIT
from jobs.diagnosis.rules import EXCEPTION, PYTHON, RULES, WRAPPERS, Rule

TAIL_LINES = 400
MATCHED_CHARACTERS = 1000  # of a line
EVIDENCE_LINES = 8
LAST_WORDS = timedelta(minutes=2)  # what came earlier was survived, at least for a while

_PATTERNS = [(rule, re.compile(rule.pattern)) for rule in RULES if rule.pattern]
_COLOURS = re.compile(r"\x1b\[[\d;]{0,30}[A-Za-z]|[\x00-\x08\x0b-\x1f]")
_RANK = re.compile(r"^\[rank(\d{1,6})\]")


class Line(NamedTuple):
    at: datetime
    text: str

    @classmethod
    def of(cls, stamped: bytes) -> "Line":
        """As a terminal would leave it."""
        stamp, _, text = stamped.decode(errors="replace").partition(" ")
        shown = text.rstrip().rpartition("\r")[2][:MATCHED_CHARACTERS]
        return cls(datetime.fromisoformat(stamp), _COLOURS.sub("", shown))


class Clue(NamedTuple):
    rule: Rule
    detail: str
    evidence: list[str]
    at: datetime
    rank: int | None  # as PyTorch numbers its processes
    is_stale: bool


def rule_in(text: str) -> tuple[Rule, str] | None:
    for rule, pattern in _PATTERNS:
        if found := pattern.search(text):
            return rule, next(filter(None, found.groups()), "")
    return None


def clue_in(tail: list[Line], exit_code: int | None) -> Clue | None:
    clues = []
    for index, (at, text) in enumerate(tail):
        if re.search(WRAPPERS, text) or not (found := rule_in(text)):
            continue
        rule, detail = found
        is_fatal = exit_code in rule.exit_codes or re.search(EXCEPTION, text)
        is_doubtful = rule.is_often_caught and not is_fatal
        rank = int(said[1]) if (said := _RANK.match(text)) else None
        is_stale = is_doubtful or tail[-1].at - at > LAST_WORDS
        clue = Clue(rule, detail, excerpt(tail[: index + 1]), at, rank, is_stale)
        # Of one process's exceptions the last ended it. Among processes, the first did the harm.
        place = (1, -index) if rank is None else (0, index)
        weight = (rule.is_symptom or is_stale, is_stale, RULES.index(rule), place)
        clues.append((weight, clue))
    if not clues:
        return None
    best = min(clues, key=lambda each: each[0])[1]
    if best.rule is PYTHON and best.rank is not None:
        return [c for _, c in clues if c.rule is PYTHON and c.rank == best.rank][-1]
    return best


def excerpt(lines: list[Line]) -> list[str]:
    return [line.text[:LINE_LIMIT] for line in lines[-EVIDENCE_LINES:] if line.text.strip()]
