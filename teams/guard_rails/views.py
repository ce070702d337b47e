from functools import partial
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST

from teams.forms import AS_TYPED, ActionForm, NamesField, text
from teams.guard_rails import grants, secrets
from teams.guard_rails.grants import GrantsInput
from teams.models import TeamSecret
from teams.requests import PageRequest
from teams.teams import get_team


class GrantsForm(ActionForm):
    def __init__(self, data: Any, current: GrantsInput) -> None:
        super().__init__(data)
        for name, info in GrantsInput.model_fields.items():
            value = getattr(current, name)
            about: dict[str, Any] = {"label": info.title, "help_text": info.description or ""}
            self.fields[info.alias or name] = (
                forms.BooleanField(required=False, initial=value, **about)
                if isinstance(value, bool)
                else NamesField(
                    required=False,
                    initial=", ".join(value),
                    widget=forms.TextInput(AS_TYPED),
                    **about,
                )
            )


class SecretForm(ActionForm):
    def __init__(self, data: Any, kind: str) -> None:
        super().__init__(data)
        self.kind = kind
        for name, info in secrets.KINDS[kind].model_fields.items():
            if name in ("value", "password"):  # never sent back, even beside an error
                widget = forms.PasswordInput({"autocomplete": "new-password"})
                self.fields[name] = forms.CharField(label=info.title, widget=widget)
            elif name != "kind":
                self.fields[name] = text(info.title or name, required=True)

    def as_input(self) -> dict[str, Any]:
        return {**self.cleaned_data, "kind": self.kind}


@require_http_methods(["GET", "HEAD", "POST"])
def guard_rails(request: PageRequest, namespace: str) -> HttpResponse:
    team = get_team(request.user, namespace)
    form = GrantsForm(request.POST or None, GrantsInput.of(team))
    if form.attempt(GrantsInput, partial(grants.set_grants, request.user, team)):
        messages.success(request, "Saved. Jobs that already run are not affected.")
        return redirect("teams:guard-rails", namespace)
    context = {"team": team, "form": form, "level": grants.enforced_level(team)}
    return render(request, "teams/guard_rails.html", context, status=form.status)


@sensitive_post_parameters()
@require_http_methods(["GET", "HEAD", "POST"])
def secret_list(request: PageRequest, namespace: str) -> HttpResponse:
    team = get_team(request.user, namespace)
    kind, input_type = secrets.input_type(request.GET)
    form = SecretForm(request.POST or None, kind)
    if secret := form.attempt(input_type, partial(secrets.create, request.user, team)):
        messages.success(request, f"Added {secret}. The team's jobs can use it now.")
        return redirect("teams:secrets", namespace)
    rows = TeamSecret.of(team.namespace).select_related("created_by")
    context = {"team": team, "form": form, "kinds": secrets.KINDS, "secrets": rows}
    return render(request, "teams/secrets.html", context, status=form.status)


@require_POST
def delete_secret(request: PageRequest, namespace: str, secret: str) -> HttpResponse:
    secrets.delete(request.user, get_team(request.user, namespace), secret)
    messages.success(request, f"Deleted {secret}.")
    return redirect("teams:secrets", namespace)
