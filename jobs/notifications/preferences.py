from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field

from jobs.notifications.models import Event, Preferences
from teams.inputs import Input
from teams.models import User

OPTIONAL = [event for event in Event if event != Event.WARNED]

Events = Annotated[
    list[Literal["started", "ended", "failed", "idle"]],
    AfterValidator(lambda events: [each.value for each in OPTIONAL if each in events]),
    Field(max_length=100),
]


class PreferencesInput(Input):
    """What you hear of your own jobs. The warning before an idle job is stopped always comes."""

    in_page: Events = ["started", "ended", "failed", "idle"]
    by_mail: Events = ["failed", "idle"]

    @classmethod
    def of(cls, user: User) -> Self:
        rows = Preferences.objects.filter(user=user).exclude(in_page=None)
        return cls.model_validate(rows.values("in_page", "by_mail").first() or {})


def set_preferences(user: User, given: PreferencesInput) -> PreferencesInput:
    Preferences.objects.update_or_create(user=user, defaults=given.model_dump())
    return given
