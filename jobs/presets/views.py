from collections.abc import Callable
from typing import Any, TypeVar

import pydantic
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from core.errors import NotAllowed, Refusal
from core.queries import Query
from core.validation import problems_by_field
from jobs.forms import SpecForm
from jobs.forms.options_form import OptionsForm
from jobs.kinds import KINDS, form_kind_named
from jobs.kinds.spec import Options
from jobs.presets import accelerators, presets, templates
from jobs.presets.accelerators import Profile
from jobs.presets.presets import PresetInput
from jobs.presets.templates import TemplateInput
from jobs.suggestions import SUGGESTIONS
from teams.models import Team, User
from teams.requests import PageRequest
from teams.teams import get_team

M = TypeVar("M", bound=Options)

with_form = require_http_methods(["GET", "HEAD", "POST"])


class OfferQuery(Query):
    namespace: str = ""
    type: str = KINDS[0].type


class EditQuery(Query):
    edit: int = 0


@require_safe
def offer(request: PageRequest) -> HttpResponse:
    """For the job form: its team's templates, and the presets that its kind has the fields for."""
    user, query = request.user, OfferQuery.parse(request.GET)
    fields = {info.alias for info in form_kind_named(query.type).spec_type.model_fields.values()}
    fitting = [
        preset
        for preset in presets.offered_in(user, query.namespace)
        if all(name in fields for name, value in preset.resources.items() if value)
    ]
    own = templates.visible_to(user).filter(team__namespace=query.namespace)
    return render(request, "jobs/presets/offer.html", {"presets": fitting, "templates": own})


@require_POST
def save_template(request: PageRequest) -> HttpResponse:
    """Answers inside a dialog, so that the job's form stays as it is."""
    data = request.POST.copy()
    data["name"] = templates.ANY_NAME
    form = SpecForm(form_kind_named(data.get("type")), request.user, data)
    context: dict[str, Any] = {"template": None}
    if form.is_valid():
        given = {"name": data.get("templateName", ""), "job": form.options.chosen()}
        try:
            context["template"] = templates.save(request.user, TemplateInput.model_validate(given))
        except pydantic.ValidationError as error:
            form.add_error(None, f"Template name. {problems_by_field(error)['name'][0]}")
        except Refusal as refusal:
            form.add_error(None, str(refusal))
    return render(request, "jobs/presets/saved.html", {"form": form, **context})


@with_form
def of_team(request: PageRequest, namespace: str) -> HttpResponse:
    team = get_team(request.user, namespace)
    rows = templates.visible_to(request.user).filter(team=team)
    return _presets_page(request, team, "jobs/presets/team.html", templates=rows)


@with_form
def of_site(request: PageRequest) -> HttpResponse:
    request.user.access.check_site_admin("change the site's presets")
    return _presets_page(request, None, "jobs/presets/site.html")


@with_form
def profiles(request: PageRequest) -> HttpResponse:
    rows = accelerators.profiles_for(request.user)
    edited = rows.filter(pk=EditQuery.parse(request.GET).edit).first()
    form = OptionsForm(Profile, request.POST or None, initial=edited.terms if edited else None)
    if _saves(request, form, accelerators.save):
        return redirect(request.path)
    strict = accelerators.refusing_host_folders().values_list("name", flat=True)
    context = {"profiles": rows, "form": form, "strict": list(strict)}
    return render(request, "jobs/presets/profiles.html", context, status=_status(form))


@require_POST
def delete_template(request: PageRequest, template_id: int) -> HttpResponse:
    template = templates.get_template(request.user, template_id)
    templates.delete(request.user, template)
    return redirect("presets:team", template.team.namespace)


@require_POST
def delete_preset(request: PageRequest, preset_id: int) -> HttpResponse:
    preset = presets.get_preset(request.user, preset_id)
    presets.delete(request.user, preset)
    team = preset.team
    return redirect("presets:team", team.namespace) if team else redirect("presets:site")


@require_POST
def delete_profile(request: PageRequest, profile_id: int) -> HttpResponse:
    profile = get_object_or_404(accelerators.profiles_for(request.user), pk=profile_id)
    accelerators.delete(request.user, profile)
    return redirect("presets:profiles")


def _presets_page(
    request: PageRequest, team: Team | None, page: str, **context: Any
) -> HttpResponse:
    namespace = team.namespace if team else None
    form = OptionsForm(PresetInput, request.POST or None, namespace=namespace)
    if _saves(request, form, presets.save):
        return redirect(request.path)
    context |= {
        "team": team,
        "form": form,
        "presets": presets.offered_in(request.user, namespace or ""),
        "suggestions": {"gpu-models": sorted(set(SUGGESTIONS["gpu-models"]("")))},
    }
    return render(request, page, context, status=_status(form))


def _saves(request: PageRequest, form: OptionsForm[M], save: Callable[[User, M], object]) -> bool:
    if form.is_valid():
        try:
            messages.success(request, f"Saved {save(request.user, form.options)}.")
        except NotAllowed:
            raise
        except Refusal as refusal:
            form.refuse(refusal)
    return form.is_valid()


def _status(form: OptionsForm[Any]) -> int:
    return 400 if form.is_bound else 200


app_name = "presets"
urlpatterns = [
    path("jobs/new/offer/", offer, name="offer"),
    path("templates/", save_template, name="save-template"),
    path("templates/<int:template_id>/delete/", delete_template, name="delete-template"),
    path("teams/<slug:namespace>/templates/", of_team, name="team"),
    path("presets/", of_site, name="site"),
    path("presets/<int:preset_id>/delete/", delete_preset, name="delete-preset"),
    path("presets/accelerators/", profiles, name="profiles"),
    path("presets/accelerators/<int:profile_id>/delete/", delete_profile, name="delete-profile"),
]
