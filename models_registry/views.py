from functools import partial
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from core.errors import NotAllowed
from jobs.actions import get_job
from models_registry import actions, forms, links
from models_registry.comparison import compare
from models_registry.inputs import JobVersion, ModelChanges, NewModel, NewVersion, VersionChanges
from models_registry.ledger import Missing
from models_registry.models import ModelVersion, RegisteredModel
from models_registry.panels import (
    ListQuery,
    ModelList,
    ModelState,
    VersionsQuery,
    VersionState,
    get_model,
    get_version,
)
from teams.forms import ActionForm
from teams.requests import PageRequest, public_url

MOST_COMPARED = 20
MOST_SUGGESTED = 200

form_page = require_http_methods(["GET", "HEAD", "POST"])


@require_safe
def model_list(request: PageRequest) -> HttpResponse:
    context = {
        "models": ModelList(request.user.access.scope, ListQuery.parse(request.GET)),
        "may_create": bool(actions.namespaces_for(request.user)),
        "registry_url": public_url(request, "/").rstrip("/"),
    }
    return render(request, "models_registry/list.html", context)


@require_safe
def model_page(request: PageRequest, model_id: int) -> HttpResponse:
    model = get_model(request.user, model_id)
    state = ModelState.of(request.user, model, VersionsQuery.parse(request.GET))
    return render(request, "models_registry/model.html", {"model": model, "state": state})


@require_safe
def version_page(request: PageRequest, model_id: int, number: int) -> HttpResponse:
    version = get_version(request.user, model_id, number)
    context = {"version": version, "state": VersionState.of(request.user, version)}
    return render(request, "models_registry/version.html", context)


@require_safe
def comparison(request: PageRequest, model_id: int) -> HttpResponse:
    model = get_model(request.user, model_id)
    asked = {text for text in request.GET.getlist("v") if text.isdecimal() and len(text) < 10}
    versions = list(model.versions.filter(number__in=asked).order_by("number"))
    if not 2 <= len(versions) <= MOST_COMPARED:
        messages.error(request, f"Select from 2 to {MOST_COMPARED} versions to compare.")
        return redirect(model)
    lines = compare([version.tags for version in versions])
    context = {"model": model, "versions": versions, "lines": lines}
    return render(request, "models_registry/comparison.html", context)


@require_safe
def of_job(request: PageRequest, job_id: UUID) -> HttpResponse:
    job = get_job(request.user, job_id)
    if found := links.named_by(job):
        return redirect(found)
    raise Missing(f"{job.namespace} has no registered model named “{job.model_name}”.")


@form_page
def register_job(request: PageRequest, job_id: UUID) -> HttpResponse:
    job = get_job(request.user, job_id)
    actions.check_registrable(request.user, job)
    if made := ModelVersion.objects.filter(job=job).first():
        return redirect(made)
    form = forms.JobVersionForm(request.POST or None)
    if version := form.attempt(JobVersion, partial(actions.register_job, request.user, job)):
        return redirect(version)
    models = RegisteredModel.objects.filter(namespace=job.namespace).order_by("-updated_at")
    context = {
        "form": form,
        "title": f"Register the model of “{job}”",
        "verb": "Register",
        "about": job,
        "model_names": models.values_list("name", flat=True)[:MOST_SUGGESTED],
    }
    return render(request, "models_registry/form.html", context, status=form.status)


@form_page
def new_model(request: PageRequest) -> HttpResponse:
    if not (namespaces := actions.namespaces_for(request.user)):
        raise NotAllowed("A model belongs to a team, and you are a member of none.")
    form = forms.NewModelForm(request.POST or None, namespaces)
    done = form.attempt(NewModel, partial(actions.create_model, request.user))
    return _form_page(request, form, done, "New model", "Create the model", None)


@form_page
def edit_model(request: PageRequest, model_id: int) -> HttpResponse:
    model = get_model(request.user, model_id)
    form = forms.ModelForm(request.POST or None, model)
    done = form.attempt(ModelChanges, partial(actions.update_model, request.user, model))
    return _form_page(request, form, done, f"Edit {model}", "Save", model)


@form_page
def new_version(request: PageRequest, model_id: int) -> HttpResponse:
    model = get_model(request.user, model_id)
    form = forms.NewVersionForm(request.POST or None)
    done = form.attempt(NewVersion, partial(actions.create_version, request.user, model))
    return _form_page(request, form, done, f"New version of {model}", "Register", model)


@form_page
def edit_version(request: PageRequest, model_id: int, number: int) -> HttpResponse:
    version = get_version(request.user, model_id, number)
    form = forms.VersionForm(request.POST or None, version)
    save = partial(actions.update_version, request.user, version.model, number)
    done = form.attempt(VersionChanges, save)
    return _form_page(request, form, done, f"Edit {version}", "Save", version)


def _form_page(
    request: PageRequest,
    form: ActionForm,
    done: RegisteredModel | ModelVersion | None,
    title: str,
    verb: str,
    about: RegisteredModel | ModelVersion | None,
) -> HttpResponse:
    if done:
        return redirect(done)
    if about:
        model = about.model if isinstance(about, ModelVersion) else about
        actions.check_editor(request.user, model.namespace)
    context = {"form": form, "title": title, "verb": verb, "about": about}
    return render(request, "models_registry/form.html", context, status=form.status)


@require_POST
def delete_model(request: PageRequest, model_id: int) -> HttpResponse:
    model = get_model(request.user, model_id)
    actions.delete_model(request.user, model)
    messages.success(request, f"Deleted {model}.")
    return redirect("models:list")


@require_POST
def delete_version(request: PageRequest, model_id: int, number: int) -> HttpResponse:
    model = get_model(request.user, model_id)
    actions.delete_version(request.user, model, number)
    messages.success(request, f"Deleted version {number}.")
    return redirect(model)


app_name = "models"
urlpatterns = [
    path("", model_list, name="list"),
    path("new/", new_model, name="new"),
    path("of-job/<uuid:job_id>/", of_job, name="of-job"),
    path("of-job/<uuid:job_id>/register/", register_job, name="register-job"),
    path("<int:model_id>/", model_page, name="model"),
    path("<int:model_id>/edit/", edit_model, name="edit"),
    path("<int:model_id>/delete/", delete_model, name="delete"),
    path("<int:model_id>/compare/", comparison, name="compare"),
    path("<int:model_id>/versions/new/", new_version, name="new-version"),
    path("<int:model_id>/versions/<int:number>/", version_page, name="version"),
    path("<int:model_id>/versions/<int:number>/edit/", edit_version, name="edit-version"),
    path("<int:model_id>/versions/<int:number>/delete/", delete_version, name="delete-version"),
]
