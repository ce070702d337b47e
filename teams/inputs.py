"""What forms and the API take. Each accepts values as people type them, and says what is wrong."""

import re
from typing import Annotated, Any, Literal

import pydantic
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints
from pydantic.alias_generators import to_camel

from teams.access import Role
from teams.quotas.terms import Quota

DEFAULT_DAYS = 90
MOST_DAYS = 366
MOST_NAMES = 5000


def _matching(pattern: str, advice: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(advice)
        return value

    return AfterValidator(check)


def _one_line(value: str) -> str:
    if not (line := " ".join(value.split())).isprintable():
        raise ValueError("This holds a character that cannot be shown.")
    return line


def _email(value: str) -> str:
    try:
        if value:
            validate_email(value)
    except ValidationError:
        raise ValueError(f"“{value}” is not an email address.") from None
    return value.lower()


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Line = Annotated[str, StringConstraints(max_length=254), AfterValidator(_one_line)]
Required = _matching(r".+", "This is required.")
Email = Annotated[Line, AfterValidator(_email)]
RoleName = Annotated[Literal["viewer", "member", "admin"], BeforeValidator(_lower)]
Username = Annotated[
    Line,
    _matching(
        r"[A-Za-z0-9]([A-Za-z0-9._@+-]{0,148}[A-Za-z0-9])?",
        "A user name has at most 150 letters and digits, with any of . _ @ + - between them.",
    ),
]
ObjectName = Annotated[
    Line,
    AfterValidator(str.lower),
    _matching(r"[a-z0-9]([-a-z0-9.]*[a-z0-9])?", "Use only letters, digits, hyphens and dots."),
]
TeamName = Annotated[Line, Required, _matching(r".{1,63}", "A name has at most 63 characters.")]
Namespace = Annotated[
    Line,
    AfterValidator(str.lower),
    _matching(
        r"([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?",
        "A namespace has at most 63 letters, digits and hyphens, with no hyphen at either end.",
    ),
]


class Input(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(
        frozen=True, extra="forbid", alias_generator=to_camel, validate_by_name=True
    )


class UserProfile(Input):
    email: Email = ""
    kubernetes_name: Line = Field("", description="Links them to the jobs they made with Arena.")
    is_site_admin: bool = False


class UserInput(UserProfile):
    username: Username


class UserChanges(UserProfile):
    """Fields that are left out stay as they are."""

    is_active: bool = True


class RoleInput(Input):
    role: RoleName

    @property
    def as_role(self) -> Role:
        return Role.named(self.role)


class MemberInput(RoleInput):
    username: Line
    role: RoleName = "member"


class MembersInput(RoleInput):
    usernames: list[Line] = Field(
        min_length=1, max_length=MOST_NAMES, description="User names or email addresses."
    )
    role: RoleName = "member"


class TeamInput(Input):
    name: TeamName
    namespace: Namespace = Field("", description="By default, made from the name.")
    members: list[MemberInput] = Field([], max_length=MOST_NAMES)
    quota: Quota | None = None


class TeamChanges(Input):
    """Fields that are left out stay as they are."""

    name: TeamName | None = None
    quota: Quota | None = Field(None, description="Its keys that are left out stay, too.")
    sso_groups: dict[RoleName, list[Line]] | None = Field(
        None, description="By role, the single sign-on groups that confer it."
    )


class TokenInput(Input):
    name: Annotated[Line, Required, _matching(r".{1,100}", "A name has at most 100 characters.")]
    days: int = Field(DEFAULT_DAYS, ge=1, le=MOST_DAYS)
