"""What is stored with a job about why it waits or has failed."""

from typing import Any

import msgspec

SUMMARY_LIMIT = 500
LINE_LIMIT = 300


class Fix(msgspec.Struct, frozen=True):
    """A rerun with other settings."""

    summary: str  # follows "Rerun with"
    changes: dict[str, Any]


class Diagnosis(msgspec.Struct, frozen=True, omit_defaults=True):
    cause: str = ""
    summary: str = ""
    advice: str = ""
    evidence: list[str] = []
    source: str = ""  # of the evidence
    pod: str = ""  # that failed first
    node: str = ""
    is_certain: bool = True
    fixes: list[Fix] = []
    remark: str = ""  # about its status, to come before the summary

    # The watcher sees only objects. Where logs, the fleet or some patience would tell more, it
    # names what it went by, and Celery's closer look then stands for as long as that is the same.
    basis: str = ""
    is_provisional: bool = False


def one_line(text: str, limit: int = LINE_LIMIT) -> str:
    line = " ".join(text.replace("\0", "").split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def sentence(text: str) -> str:
    return text if text.endswith((".", "…", "!", "?")) else f"{text}."
