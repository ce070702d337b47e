"""The types of spec fields. They take values as people type them, and say what is wrong."""

import re
from typing import Annotated, Any

from django.utils.text import slugify
from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from core.validation import NOT_BOOLEAN

NAME_LIMIT = 49  # Arena's, which leaves room for the suffixes of pod and Service names
SHORTEST_NAME_LIMIT = 47  # KubeRay's
TEXT_LIMIT = 100_000  # Linux refuses an argument or a variable above 128 KiB
MULTILINE = "multiline"  # marks text that may span lines

# Labels and annotations through which GPUDeck, Arena and Kueue know whose job it is
RESERVED_KEY = re.compile(
    r"app|release|createdBy|modelVersion|serving(Name|Version|Type)|serviceName"
    r"|(.*\.)?(gpudeck\.io|arena\.kubeflow\.org|kueue\.x-k8s\.io)/.*"
)

_SECONDS_PER = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_SPAN = r"(\d{1,9}(?:\.\d+)?) ?(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?) ?"
SUBDOMAIN = r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?"
LABEL = r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?"
_IMAGE = (
    r"([A-Za-z0-9.-]+(:\d+)?/)?[a-z0-9]+([._-]+[a-z0-9]+)*(/[a-z0-9]+([._-]+[a-z0-9]+)*)*"
    r"(:\w[\w.-]{0,127})?(@[a-z0-9]+:[0-9a-f]{32,})?"
)


def matching(pattern: str, advice: str) -> AfterValidator:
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


def _seconds(value: Any) -> Any:
    """A bare number is seconds already."""
    text = value.strip().lower() if isinstance(value, str) else ""
    if not text or text.isdecimal():
        return value
    if not re.fullmatch(f"({_SPAN})+", text, re.A):
        raise ValueError(f"“{value:.50}” is not a length of time, such as 90s, 2h30m or 7d.")
    return round(sum(float(n) * _SECONDS_PER[unit[0]] for n, unit in re.findall(_SPAN, text, re.A)))


def jvm_mebibytes(size: str) -> int:
    """Spark's sizes are binary whatever their suffix, and mebibytes without one."""
    found = re.fullmatch(r"(\d{1,9}) ?(?:([kmgt])i?b?)?", size.lower(), re.A)
    if not found:
        raise ValueError(f"“{size}” is not a heap size, such as 4g or 512m.")
    return int(int(found[1]) * 1024 ** ("kmgt".index(found[2] or "m") - 1))


def _jvm_memory(value: str) -> str:
    if value.isdecimal():
        raise ValueError(f"“{value}” has no unit. Did you mean {value}g?")
    mebibytes = jvm_mebibytes(value)
    return f"{mebibytes}m" if mebibytes % 1024 else f"{mebibytes // 1024}g"


def _not_reserved(key: str) -> str:
    if RESERVED_KEY.fullmatch(key):
        raise ValueError(f"“{key}” is reserved: GPUDeck, Arena or Kueue tell jobs apart by it.")
    return key


def _device(name: str) -> str:
    if "/" not in name or name == "nvidia.com/gpu":
        raise ValueError(
            f"“{name}” has a field of its own, or is not a device such as amd.com/gpu."
        )
    return name


Word = Annotated[str, StringConstraints(strip_whitespace=True, max_length=512)]
LowerWord = Annotated[Word, StringConstraints(to_lower=True)]
Text = Annotated[str, AfterValidator(_verbatim), MULTILINE]
Count = Annotated[int, Field(ge=0, lt=2**31), NOT_BOOLEAN]
Port = Annotated[int, Field(ge=1, le=65535), NOT_BOOLEAN]
Seconds = Annotated[Count, BeforeValidator(_seconds)]

JobName = Annotated[LowerWord, StringConstraints(max_length=NAME_LIMIT), AfterValidator(_job_name)]
Namespace = Annotated[
    LowerWord, matching(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", "is not a namespace's name.")
]
Image = Annotated[
    Word, matching(_IMAGE, "is not an image name, such as python:3.12. Only a tag has capitals.")
]
Command = Annotated[Text, AfterValidator(_not_blank)]
Folder = Annotated[Word, matching(r"/[^\0\n]*", "is not a full path, such as /workspace.")]
Cores = Annotated[LowerWord, AfterValidator(_cores)]
Bytes = Annotated[Word, AfterValidator(_bytes)]
VariableName = Annotated[
    Word, matching(r"[A-Za-z_][\w.-]*", "is not a variable name: use letters, digits and _.")
]
LabelKey = Annotated[Word, matching(rf"({SUBDOMAIN}/)?{LABEL}", "is not a label key.")]
LabelValue = Annotated[
    Word,
    matching(rf"({LABEL})?", "is not a label value: use up to 63 letters, digits, - _ and ."),
]
OwnLabelKey = Annotated[LabelKey, AfterValidator(_not_reserved)]
DeviceName = Annotated[LabelKey, AfterValidator(_device)]
ObjectName = Annotated[LowerWord, matching(SUBDOMAIN, "is not a Kubernetes object's name.")]
Host = Annotated[LowerWord, matching(SUBDOMAIN, "is not a host name.")]
SecretKey = Annotated[Word, matching(rf"{SUBDOMAIN}(/[-\w.]+)?", "is not secret or secret/key.")]
Source = Annotated[Word, matching(r"[^-\s\0][^\s\0]*", "has a space or starts with a hyphen.")]
ProcessCount = Annotated[
    LowerWord, matching(r"auto|cpu|gpu|[1-9]\d{0,3}", "is not a number, auto, cpu or gpu.")
]
JvmMemory = Annotated[Word, AfterValidator(_jvm_memory)]
DlroverPriority = Annotated[
    LowerWord, matching(r"high|low|0?\.\d{1,3}", "is not high, low or a fraction such as 0.5.")
]
Uri = Annotated[
    Word, matching(r"[a-z][-a-z0-9+.]*://\S+", "is not a URI, such as s3://bucket/path.")
]
