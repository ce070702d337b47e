"""Django renders and parses these forms; the API's inputs validate them."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import pydantic
from django import forms
from django.conf import settings
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.contrib.auth.password_validation import password_validators_help_texts

from core.errors import NotAllowed, Refusal
from core.validation import problems_by_field
from teams.access import Role
from teams.inputs import DEFAULT_DAYS, MOST_DAYS
from teams.models import User

M = TypeVar("M", bound=pydantic.BaseModel)
T = TypeVar("T")

AS_TYPED = {"spellcheck": "false", "autocapitalize": "off", "autocomplete": "off"}
LONGEST_LIST = 200_000

# As mail programs write recipients: Ada Example <ada@example.com>, "Example, Ada" <ada@example.com>
RECIPIENT = re.compile(r'(?:^|(?<=[,;\n])) *+(?:"[^"\n]*+" *+|[^,;\n<]*+)<([^<>\s]++)>')


class ActionForm(forms.Form):
    """Its fields are named as the input's are in the API."""

    def attempt(self, input_type: type[M], action: Callable[[M], T]) -> T | None:
        """Returns what the action did, or None with the reasons beside the fields."""
        if not self.is_valid():
            return None
        try:
            return action(input_type.model_validate(self.as_input()))
        except pydantic.ValidationError as error:
            problems = problems_by_field(error)
        except NotAllowed:
            raise
        except Refusal as refusal:
            problems = {refusal.field or "": [str(refusal)]}
        for name, sentences in problems.items():
            self.add_error(name if name in self.fields else None, forms.ValidationError(sentences))
        return None

    def as_input(self) -> dict[str, Any]:
        return self.cleaned_data

    @property
    def status(self) -> int:
        return 400 if self.errors else 200


def text(label: str, help_text: str = "", *, required: bool = False, **attrs: str) -> forms.Field:
    widget = forms.TextInput(AS_TYPED | attrs)
    return forms.CharField(label=label, help_text=help_text, required=required, widget=widget)


class NamesField(forms.CharField):
    """A list of people, as typed or as pasted from a mail, a chat or a spreadsheet's column."""

    widget = forms.Textarea(AS_TYPED | {"rows": "3"})

    def clean(self, value: Any) -> list[str]:
        addresses = RECIPIENT.sub(r" \1 ", super().clean(value))
        words = re.split(r"[\s,;，、；\ufeff\u200b]+", addresses)  # noqa: RUF001
        return [name for word in words if (name := word.strip("\"'“”@•*-[]"))]


class UserForm(ActionForm):
    email = text("Email address", "Optional. Team admins can add them by it.")
    kubernetesName = text(
        "Kubernetes name",
        "Optional. Makes them the owner of the jobs that they make with Arena.",
        placeholder="system:serviceaccount:vision:ada",
    )
    isSiteAdmin = forms.BooleanField(
        label="Site admin", help_text="Sees and controls everything.", required=False
    )


class NewUserForm(UserForm):
    username = text("User name", required=True)
    field_order = ["username"]


class NewTeamForm(ActionForm):
    name = text("Name", required=True)
    namespace = text(
        "Namespace",
        "An existing one is adopted as it is, and a new one is created. "
        "By default it is made from the name.",
        list="namespaces",
    )
    gpus = forms.IntegerField(
        label="GPU quota", help_text="Blank means no limit.", required=False, min_value=0
    )

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        if settings.READ_ONLY:
            del self.fields["gpus"]
            self.fields["namespace"].help_text = "One that exists, since GPUDeck runs read-only."

    def as_input(self) -> dict[str, Any]:
        given = dict(self.cleaned_data)
        gpus = given.pop("gpus", None)
        return given if gpus is None else {**given, "quota": {"gpus": gpus}}


class TeamSettingsForm(ActionForm):
    name = text("Name", required=True)


class SsoGroupsForm(ActionForm):
    """A group per line, since their names may hold commas and spaces."""

    def __init__(self, data: Any, groups: dict[str, list[str]]) -> None:
        super().__init__(data, initial={role: "\n".join(names) for role, names in groups.items()})
        for role in reversed(Role):
            self.fields[role.label] = forms.CharField(
                label=f"{role.label.capitalize()}s",
                required=False,
                widget=forms.Textarea(AS_TYPED | {"rows": "2"}),
            )

    def as_input(self) -> dict[str, Any]:
        lines = {role: typed.splitlines() for role, typed in self.cleaned_data.items()}
        return {
            "ssoGroups": {role: list(filter(str.strip, names)) for role, names in lines.items()}
        }


ROLE = forms.ChoiceField(
    choices=[(role.label, role.label.capitalize()) for role in Role],
    initial=Role.MEMBER.label,
    help_text="Viewers look. Members submit jobs and control their own. "
    "Admins control all the team's jobs, and manage its members.",
)


class NewMemberForm(ActionForm):
    username = NewUserForm.base_fields["username"]
    email = NewUserForm.base_fields["email"]
    role = ROLE

    def as_input(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in ("username", "email")}


class MembersForm(ActionForm):
    usernames = NamesField(
        label="User names or email addresses",
        help_text="Separated by commas, spaces or lines.",
        max_length=LONGEST_LIST,
    )
    role = ROLE


class TokenForm(ActionForm):
    name = text("Name", "What will use it.", required=True, placeholder="Laptop")
    days = forms.IntegerField(
        label="Days until it expires", initial=DEFAULT_DAYS, min_value=1, max_value=MOST_DAYS
    )


def password_form(user: User, data: Any) -> forms.Form:
    form = (PasswordChangeForm if user.has_usable_password() else SetPasswordForm)(user, data)
    form.fields["new_password1"].help_text = " ".join(password_validators_help_texts())
    return form
