"""Every job kind. Nothing outside this package branches on a kind's name."""

from collections.abc import Mapping
from typing import Any

from core.errors import Refusal
from jobs.kinds.base import Kind
from jobs.kinds.batch import PlainJob
from jobs.kinds.pytorch import PyTorch
from jobs.kinds.spec import JobSpec

KINDS: list[Kind[Any]] = [PyTorch(), PlainJob()]

BY_TYPE = {kind.type: kind for kind in KINDS}
BY_RESOURCE = {kind.resources[0].name: kind for kind in KINDS}


def kind_named(name: object) -> Kind[Any]:
    try:
        return BY_TYPE[str(name).strip().lower()]
    except KeyError:
        problem = f"“{name!s:.50}” is not a job type" if name else "A job needs a type"
        raise Refusal(f"{problem}: use one of {', '.join(BY_TYPE)}.", field="type") from None


def parse_spec(data: Mapping[str, Any]) -> JobSpec:
    kind = kind_named(data.get("type"))
    return kind.spec_type.model_validate({**data, "type": kind.type})
