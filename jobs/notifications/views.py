from functools import partial
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST

from core.errors import NotAllowed, Refusal
from core.panels import Panel
from jobs.notifications import destinations
from jobs.notifications.destinations import DestinationInput
from jobs.notifications.models import Preferences
from jobs.notifications.panels import Inbox, mark_read
from jobs.notifications.preferences import OPTIONAL, PreferencesInput, set_preferences
from teams.forms import ActionForm, text
from teams.models import User
from teams.requests import PageRequest
from teams.sockets import PanelConsumer
from teams.teams import get_team


def _events(initial: list[str] | None = None) -> forms.Field:
    choices = [(event.value, event.label) for event in OPTIONAL]
    return forms.MultipleChoiceField(choices=choices, required=False, initial=initial)


class PreferencesForm(ActionForm):
    inPage = _events()
    byMail = _events()


class DestinationForm(ActionForm):
    name = text("Name", required=True, placeholder="#training")
    url = forms.CharField(
        label="Apprise URL",
        help_text="Such as slack://…, discord://… or jsons://host/path. It is never shown again.",
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )
    events = _events(DestinationInput.model_fields["events"].default)


@require_http_methods(["GET", "HEAD", "POST"])
def inbox(request: PageRequest) -> HttpResponse:
    user = request.user
    current = PreferencesInput.of(user).model_dump(by_alias=True)
    form = PreferencesForm(request.POST if request.method == "POST" else None, initial=current)
    if form.attempt(PreferencesInput, partial(set_preferences, user)):
        messages.success(request, "Saved what you hear of.")
        return redirect("notifications:inbox")
    context = {
        "inbox": Inbox.of(user),
        "form": form,
        "sends_mail": settings.SENDS_MAIL,
        "failed": Preferences.objects.filter(user=user).exclude(mail_error="").first(),
    }
    return render(request, "jobs/notifications/page.html", context, status=form.status)


@require_POST
def read(request: PageRequest, newest_id: int) -> HttpResponse:
    mark_read(request.user, newest_id)
    return redirect("notifications:inbox")


@sensitive_post_parameters()
@require_http_methods(["GET", "HEAD", "POST"])
def chat(request: PageRequest, namespace: str) -> HttpResponse:
    team = get_team(request.user, namespace)
    rows, form = destinations.of_team(request.user, team), DestinationForm(request.POST or None)
    if added := form.attempt(DestinationInput, partial(destinations.create, request.user, team)):
        messages.success(request, f"Added {added}. Send a test to see that it works.")
        return redirect("notifications:chat", namespace)
    context = {"team": team, "form": form, "destinations": rows}
    return render(request, "jobs/notifications/chat.html", context, status=form.status)


@require_POST
def try_out(request: PageRequest, namespace: str, destination_id: int) -> HttpResponse:
    try:
        destinations.try_out(request.user, get_team(request.user, namespace), destination_id)
    except NotAllowed:
        raise
    except Refusal as refusal:
        messages.error(request, str(refusal))
    else:
        messages.success(request, "The test message was accepted.")
    return redirect("notifications:chat", namespace)


@require_POST
def delete(request: PageRequest, namespace: str, destination_id: int) -> HttpResponse:
    destinations.delete(request.user, get_team(request.user, namespace), destination_id)
    messages.success(request, "Removed the destination.")
    return redirect("notifications:chat", namespace)


class InboxConsumer(PanelConsumer):
    def panels(self, user: User, query: QueryDict, **route: Any) -> list[Panel]:
        return [Inbox.of(user)]


app_name = "notifications"
urlpatterns = [
    path("notifications/", inbox, name="inbox"),
    path("notifications/read/<int:newest_id>/", read, name="read"),
    path("teams/<slug:namespace>/chat/", chat, name="chat"),
    path("teams/<slug:namespace>/chat/<int:destination_id>/test/", try_out, name="test"),
    path("teams/<slug:namespace>/chat/<int:destination_id>/delete/", delete, name="delete"),
]
sockets = [InboxConsumer.at("ws/notifications/")]
