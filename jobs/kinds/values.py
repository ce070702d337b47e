"""The types of spec fields. They take values as people type them, and say what is wrong."""

import re
from typing import Annotated, Any

from django.utils.text import slugify
from pydantic import AfterValidator, BeforeValidator, StringConstraints

NAME_LIMIT = 49  # Arena's, which leaves room for the suffixes of pod and Service names
TEXT_LIMIT = 100_000  # Linux refuses an argument or a variable above 128 KiB

_LABEL = r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?"
_IMAGE = (
    r"([A-Za-z0-9.-]+(:\d+)?/)?[a-z0-9]+([._-]+[a-z0-9]+)*(/[a-z0-9]+([._-]+[a-z0-9]+)*)*"
    r"(:\w[\w.-]{0,127})?(@[a-z0-9]+:[0-9a-f]{32,})?"
)


def _matching(pattern: str, advice: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value, re.ASCII):
            raise ValueError(f"“{value}” {advice}" if value else f"An empty value {advice}")
        return value

    return AfterValidator(check)


def _job_name(value: str) -> str:
    if re.fullmatch(r"[a-z]([-a-z0-9]*[a-z0-9])?", value):
        return value
    close = slugify(re.sub(r"[_./]", "-", value)).lstrip("0123456789-")
    raise ValueError(
        "A name starts with a letter, ends with a letter or digit, and has only letters, digits "
        f"and hyphens.{f' Try “{close}”.' if close else ''}"
    )


def _verbatim(value: str) -> str:
    if "\0" in value:
        raise ValueError("This holds a NUL character, which no program can be given.")
    if len(value.encode()) > TEXT_LIMIT:
        raise ValueError(f"This is longer than {TEXT_LIMIT:,} bytes.")
    return value


def _not_blank(value: str) -> str:
    if not value.strip():
        raise ValueError("This is required.")
    return value


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("Give a number.")
    return value


def _cores(value: str) -> str:
    found = re.fullmatch(r"(\d{1,6}(?:\.\d{1,3})?|\.\d{1,3}) ?(?:(m)|v?cpus?|cores?)?", value, re.A)
    if not found or not float(found[1]):
        raise ValueError(f"“{value}” is not a number of cores, such as 4, 0.5 or 500m.")
    return found[1] + (found[2] or "")


def _bytes(value: str) -> str:
    found = re.fullmatch(r"(\d{1,15}(?:\.\d{1,3})?) ?(?:([kmgt])(i?)b?)?", value, re.A | re.I)
    if not found or not float(found[1]):
        raise ValueError(f"“{value}” is not an amount of memory, such as 16Gi or 512Mi.")
    number, scale, binary = found.groups()
    if not scale and float(number) < 2**22:
        raise ValueError(f"“{value}” would be {number} bytes. Did you mean {number}Gi?")
    if value.endswith("m"):
        raise ValueError(f"“{value}” would be thousandths of a byte. Did you mean {number}Mi?")
    if binary:
        return f"{number}{scale.upper()}i"
    return number + (scale or "").upper().replace("K", "k")


Word = Annotated[str, StringConstraints(strip_whitespace=True, max_length=512)]
LowerWord = Annotated[Word, StringConstraints(to_lower=True)]
Text = Annotated[str, AfterValidator(_verbatim)]
Count = Annotated[int, BeforeValidator(_not_boolean)]

JobName = Annotated[LowerWord, StringConstraints(max_length=NAME_LIMIT), AfterValidator(_job_name)]
Namespace = Annotated[
    LowerWord, _matching(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", "is not a namespace's name.")
]
Image = Annotated[
    Word, _matching(_IMAGE, "is not an image name, such as python:3.12. Only a tag has capitals.")
]
Command = Annotated[Text, AfterValidator(_not_blank)]
Folder = Annotated[Word, _matching(r"/[^\0\n]*", "is not a full path, such as /workspace.")]
Cores = Annotated[LowerWord, AfterValidator(_cores)]
Bytes = Annotated[Word, AfterValidator(_bytes)]
VariableName = Annotated[
    Word, _matching(r"[A-Za-z_][\w.-]*", "is not a variable name: use letters, digits and _.")
]
LabelKey = Annotated[
    Word, _matching(rf"([a-z0-9]([-a-z0-9.]{{0,251}}[a-z0-9])?/)?{_LABEL}", "is not a label key.")
]
LabelValue = Annotated[
    Word,
    _matching(rf"({_LABEL})?", "is not a label value: use up to 63 letters, digits, - _ and ."),
]
