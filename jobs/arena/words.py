"""Splits a pasted command into the words that a shell would pass on, without being one."""
# ruff: noqa: RUF001 - word processors' quotes and dashes are the point

import re
from typing import NamedTuple

from core.errors import Refusal

LONGEST = 200_000
MOST_WORDS = 2_000

START = re.compile(r"^[^\S\n]*+(?:.{0,100}?[$#%>➜❯] *)?(?:[\w./~-]{0,100}/)?arena(?=\s|$)", re.M)
PIECE = re.compile(
    r"""
    (?P<gap>[^\S\n]+ | (?<=\s)\#.*
        | (?<=\s)[\\`^][^\S\n]*\n\s*(?:>\ )?  # a continuation, also PowerShell's or cmd's
        | (?<=\s)\\(?=[^\S\n]|\Z)  # one whose line break got lost
    )
    | (?P<end>\n)
    | \\[^\S\n]*\n (?P<joined>)
    | \\(?P<escaped>.)
    | '(?P<single>[^']*)' | ‘(?P<curly_single>[^‘’]*)’
    | "(?P<double>(?:[^"\\]|\\[\s\S])*)" | “(?P<curly_double>[^“”"]*)”
    | (?<=\s)(?P<dash>[–—]-?)(?=[a-zA-Z]{2})
    | (?P<shell>[|&;<>()`] | \$[\w{(@*#?!$'"-]\w* | (?<=\s)~)
    | (?P<plain>[^\s\\'"‘’“”|&;<>()`$]+ | \$)
    """,
    re.VERBOSE,
)
IN_DOUBLE_QUOTES = re.compile(r"""\\([$`"\\])|\\\n|(?P<shell>`|\$[\w{(@*#?!$-]\w*)""")
REMARKS = re.compile(r"(?:\s|#.*)*+")


class Word(NamedTuple):
    text: str
    line: int


def is_arena_line(text: str) -> bool:
    """A manifest may mention Arena too, in a comment or in a container's command."""
    return bool(START.search(text[:LONGEST])) and not re.search(
        r"""^[ {"-]*apiVersion"?:""", text, re.M
    )


def split(text: str) -> list[Word]:
    """The words after `arena`."""
    if len(text) > LONGEST:
        raise Refusal(f"A command line may have {LONGEST:,} characters, and this one has more.")
    starts = list(START.finditer(text))
    # `#` is root's prompt, unless another line shows it to be a comment.
    start = next((each for each in starts if not each[0].lstrip().startswith("#")), starts[0])
    _check_is_remark(text, 0, start.start())
    words: list[Word] = []
    position, line, in_word = start.end(), _line_at(text, start.end()), False
    while position < len(text):
        piece = PIECE.match(text, position)
        if not piece:
            raise Refusal(
                f"Line {line}: the quote {text[position]} has no partner. Use plain ones."
            )
        if piece.lastgroup == "end":
            break
        if piece.lastgroup == "gap":
            in_word = False
        elif piece.lastgroup != "joined":
            before = words.pop() if in_word else Word("", line)
            words.append(Word(before.text + _meaning(piece, line), before.line))
            in_word = True
        position, line = piece.end(), line + piece[0].count("\n")
    if len(words) > MOST_WORDS:
        raise Refusal(f"A command line may have {MOST_WORDS:,} words, and this one has more.")
    _check_is_remark(text, position, len(text))
    return words


def _meaning(piece: re.Match[str], line: int) -> str:
    def unescaped(found: re.Match[str]) -> str:
        if found["shell"]:
            raise _needs_shell(found["shell"], line)
        return found[1] or ""

    sort = piece.lastgroup or ""
    if sort == "shell":
        raise _needs_shell(piece[0], line)
    if sort.endswith("double"):
        return IN_DOUBLE_QUOTES.sub(unescaped, piece[sort])
    return "--" if sort == "dash" else piece[sort]


def _needs_shell(syntax: str, line: int) -> Refusal:
    return Refusal(
        f"Line {line}: “{syntax:.50}” depends on your shell, and none runs here. Write out what it "
        "stands for, or put it in single quotes if the job's own shell should read it."
    )


def _check_is_remark(text: str, start: int, end: int) -> None:
    remarks = REMARKS.match(text, start, end)
    if remarks and remarks.end() < end:
        raise Refusal(
            f"Line {_line_at(text, remarks.end())} is not part of the command. Remove it, or end "
            "the line before it with a backslash. Import one command at a time."
        )


def _line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1
