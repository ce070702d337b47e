from http import HTTPStatus
from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.response import Response
from rest_framework.views import APIView

from cluster.resources import JsonObject
from core.replies import Page, Problem, Reply
from jobs.actions import get_job
from jobs.kinds.serving.settings import Settings
from jobs.queries import SubmitQuery
from jobs.serving import traffic, updates
from jobs.serving.panels import ServiceFilter
from jobs.serving.replies import Service, ServiceDetail, service_detail, services
from jobs.serving.versions import get_versions, kind_of
from jobs.serving.views import RollbackQuery
from teams.requests import ApiRequest


class ServicePage(Page[Service]):
    pass


class Current(Reply):
    settings: JsonObject


class Diff(Reply):
    changed: list[str]
    diff: str
    rolls_out: bool
    token: str


class UpdateQuery(SubmitQuery):
    dry_run: bool = Field(False, description="Return the diff and change nothing.")
    token: str | None = Field(None, description="Of a diff. Refuse unless that is still the diff.")


class ServicesView(APIView):
    @extend_schema(
        operation_id="services_list",
        parameters=ServiceFilter.parameters(),
        responses={200: ServicePage, "4XX": Problem},
    )
    def get(self, request: ApiRequest) -> Response:
        """Lists services with their versions. A version is a job, and is submitted like any."""
        jobs = ServiceFilter.parse(request.query_params).apply(request.user.access.scope)
        return Response(ServicePage(None, services(list(jobs))))


class ServiceView(APIView):
    @extend_schema(responses={200: ServiceDetail, "4XX": Problem})
    def get(self, request: ApiRequest, namespace: str, service: str) -> Response:
        """One service, with its traffic split and its latest updates."""
        return Response(service_detail(get_versions(request.user.access.scope, namespace, service)))


class TrafficView(APIView):
    @extend_schema(request=traffic.Split, responses={204: None, "4XX": Problem})
    def put(self, request: ApiRequest, namespace: str, service: str) -> Response:
        """Splits its requests among its versions, through Istio."""
        get_versions(request.user.access.scope, namespace, service)
        traffic.split(request.user, namespace, service, traffic.Split.model_validate(request.data))
        return Response(status=HTTPStatus.NO_CONTENT)


class SettingsView(APIView):
    @extend_schema(responses={200: Current, "4XX": Problem})
    def get(self, request: ApiRequest, version_id: UUID) -> Response:
        """The settings of this version of a service that an update can change."""
        job = get_job(request.user, version_id)
        kind_of(job)
        return Response(Current(updates.settings_of(job, request.user)))

    @extend_schema(
        parameters=UpdateQuery.parameters(),
        request=Settings,
        responses={200: Diff, 202: None, "4XX": Problem},
    )
    def patch(self, request: ApiRequest, version_id: UUID) -> Response:
        """Updates this version of a service."""
        job, query = get_job(request.user, version_id), UpdateQuery.parse(request.query_params)
        if query.dry_run:
            plan = updates.propose(job, request.user, request.data)
            return Response(Diff(plan.changed, "\n".join(plan.diff), plan.rolls_out, plan.token))
        updates.update(job, request.user, request.data, query.token)
        return Response(status=HTTPStatus.ACCEPTED)


class RollbackView(APIView):
    @extend_schema(
        parameters=RollbackQuery.parameters(), request=None, responses={202: None, "4XX": Problem}
    )
    def post(self, request: ApiRequest, version_id: UUID) -> Response:
        """Undoes the last update of this version of a service, but for its number of instances."""
        which = RollbackQuery.parse(request.query_params).update
        updates.roll_back(get_job(request.user, version_id), request.user, which)
        return Response(status=HTTPStatus.ACCEPTED)


urlpatterns = [
    path("services/", ServicesView.as_view()),
    path("services/<slug:namespace>/<str:service>/", ServiceView.as_view()),
    path("services/<slug:namespace>/<str:service>/traffic/", TrafficView.as_view()),
    path("jobs/<uuid:version_id>/settings/", SettingsView.as_view()),
    path("jobs/<uuid:version_id>/roll-back/", RollbackView.as_view()),
]
