from datetime import datetime
from http import HTTPStatus
from typing import Self

from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.response import Response
from rest_framework.views import APIView

from cluster.resources import JsonObject
from core.replies import Page, Problem, Reply
from jobs.presets import accelerators, presets, templates
from jobs.presets.accelerators import Profile
from jobs.presets.models import AcceleratorProfile, Preset, Template
from jobs.presets.presets import PresetInput
from jobs.presets.templates import TemplateInput
from teams.requests import ApiRequest

deletion = extend_schema(responses={204: None, "4XX": Problem})


class TemplateReply(Reply):
    id: int
    name: str
    saved_by: str
    saved_at: datetime
    job: JsonObject

    @classmethod
    def of(cls, row: Template) -> Self:
        return cls(row.pk, row.name, row.saved_by.username, row.saved_at, row.job)


class PresetReply(Reply):
    id: int
    name: str
    namespace: str | None
    resources: JsonObject

    @classmethod
    def of(cls, row: Preset) -> Self:
        return cls(row.pk, row.name, row.team.namespace if row.team else None, row.resources)


class ProfileReply(Reply):
    id: int
    resource: str
    volumes: list[JsonObject]
    envs: dict[str, str]
    refused_in: list[str]  # the namespaces whose Pod Security level forbids its volumes

    @classmethod
    def of(cls, row: AcceleratorProfile) -> Self:
        strict = accelerators.refusing_host_folders().values_list("name", flat=True)
        return cls(row.pk, **row.terms, refused_in=list(strict) if row.terms["volumes"] else [])


class TemplatePage(Page[TemplateReply]):
    pass


class PresetPage(Page[PresetReply]):
    pass


class ProfilePage(Page[ProfileReply]):
    pass


class TemplatesView(APIView):
    @extend_schema(responses={200: TemplatePage, "4XX": Problem})
    def get(self, request: ApiRequest) -> Response:
        """Lists your teams' templates."""
        rows = templates.visible_to(request.user)
        return Response(TemplatePage(None, [*map(TemplateReply.of, rows)]))

    @extend_schema(request=TemplateInput, responses={201: TemplateReply, "4XX": Problem})
    def post(self, request: ApiRequest) -> Response:
        """Saves a template for the team of the job's namespace, without what looks secret."""
        row = templates.save(request.user, TemplateInput.model_validate(request.data))
        return Response(TemplateReply.of(row), HTTPStatus.CREATED)


class TemplateView(APIView):
    @deletion
    def delete(self, request: ApiRequest, template_id: int) -> Response:
        """Deletes a template."""
        templates.delete(request.user, templates.get_template(request.user, template_id))
        return Response(status=HTTPStatus.NO_CONTENT)


class PresetsView(APIView):
    @extend_schema(responses={200: PresetPage, "4XX": Problem})
    def get(self, request: ApiRequest) -> Response:
        """Lists the site's resource presets, and your teams'."""
        return Response(PresetPage(None, [*map(PresetReply.of, presets.visible_to(request.user))]))

    @extend_schema(request=PresetInput, responses={201: PresetReply, "4XX": Problem})
    def post(self, request: ApiRequest) -> Response:
        """Saves a preset for a namespace's team, or with no namespace for the whole site."""
        row = presets.save(request.user, PresetInput.model_validate(request.data))
        return Response(PresetReply.of(row), HTTPStatus.CREATED)


class PresetView(APIView):
    @deletion
    def delete(self, request: ApiRequest, preset_id: int) -> Response:
        """Deletes a preset."""
        presets.delete(request.user, presets.get_preset(request.user, preset_id))
        return Response(status=HTTPStatus.NO_CONTENT)


class ProfilesView(APIView):
    @extend_schema(responses={200: ProfilePage, "4XX": Problem})
    def get(self, request: ApiRequest) -> Response:
        """Lists the accelerator profiles."""
        rows = accelerators.profiles_for(request.user)
        return Response(ProfilePage(None, [*map(ProfileReply.of, rows)]))

    @extend_schema(request=Profile, responses={201: ProfileReply, "4XX": Problem})
    def post(self, request: ApiRequest) -> Response:
        """Sets a resource's profile, for the jobs that are submitted from now on."""
        row = accelerators.save(request.user, Profile.model_validate(request.data))
        return Response(ProfileReply.of(row), HTTPStatus.CREATED)


class ProfileView(APIView):
    @deletion
    def delete(self, request: ApiRequest, profile_id: int) -> Response:
        """Deletes a profile."""
        row = get_object_or_404(accelerators.profiles_for(request.user), pk=profile_id)
        accelerators.delete(request.user, row)
        return Response(status=HTTPStatus.NO_CONTENT)


urlpatterns = [
    path("templates/", TemplatesView.as_view()),
    path("templates/<int:template_id>/", TemplateView.as_view()),
    path("presets/", PresetsView.as_view()),
    path("presets/<int:preset_id>/", PresetView.as_view()),
    path("accelerator-profiles/", ProfilesView.as_view()),
    path("accelerator-profiles/<int:profile_id>/", ProfileView.as_view()),
]
