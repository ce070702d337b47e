"""What people give the registry, from a page or through MLflow's protocol. Its limits hold."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from models_registry.models import Stage

HIGHEST_NUMBER = 2**31 - 1
MOST_TAGS = 400  # the form posts two fields for each, and Django takes 1,000
MOST_ALIASES = 1000


def _storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("It may not hold the NUL character.")
    return text


def _name(name: str) -> str:
    if not name.strip():
        raise ValueError("This is required.")
    if re.search(r"[/:\x00-\x1f]", name) or name == "." or name.startswith(".."):
        raise ValueError(f"“{name}” is not a name: leave out / : line breaks and leading dots.")
    return name


def _tag_key(key: str) -> str:
    if not re.fullmatch(r"[\w./ :-]{1,250}", key):
        raise ValueError(
            f"“{key:.260}” is not a tag's key: use up to 250 letters, digits, spaces and _ - . / :"
        )
    return key


def _alias(alias: str) -> str:
    if not re.fullmatch(r"[\w-]{1,255}", alias):
        raise ValueError(f"“{alias:.260}” is not an alias: use up to 255 letters, digits, _ and -")
    if re.fullmatch(r"latest|v\d+", alias, re.IGNORECASE):
        raise ValueError(f"“{alias}” is reserved, as are “latest” and all names like “v1”.")
    return alias


def _stage(name: Any) -> Any:
    return name.capitalize() if isinstance(name, str) else name


Text = Annotated[str, Field(max_length=100_000), AfterValidator(_storable)]
Line = Annotated[str, Field(max_length=5000), AfterValidator(_storable)]
RunId = Annotated[Line, Field(max_length=500)]  # PostgreSQL can index no more
Name = Annotated[str, Field(max_length=256), AfterValidator(_name)]
Number = Annotated[int, Field(ge=0, le=HIGHEST_NUMBER)]
TagKey = Annotated[str, AfterValidator(_tag_key)]
Tags = Annotated[dict[TagKey, Text], Field(max_length=MOST_TAGS)]
Alias = Annotated[str, AfterValidator(_alias)]
StageName = Annotated[Stage, BeforeValidator(_stage)]


class Input(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)


class NewModel(Input):
    name: Name
    namespace: Line
    description: Text = ""
    tags: Tags = {}


class NewVersion(Input):
    source: Annotated[Line, Field(min_length=1)]
    description: Text = ""
    run_id: RunId = ""
    run_link: Line = ""
    tags: Tags = {}


class JobVersion(NewVersion):
    name: Name  # of the model


class Changes(Input):
    """What is left out stays as it is, and so does a tag that is not named."""

    description: Text | None = None
    tags: dict[TagKey, Text | None] = {}  # None removes one


class ModelChanges(Changes):
    name: Name | None = None


class VersionChanges(Changes):
    source: Line | None = None
    stage: StageName | None = None
    archive_others: bool = False
    add_aliases: list[Alias] = []
    remove_aliases: list[Alias] = []
