from datetime import datetime
from http import HTTPStatus
from typing import Self
from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.response import Response
from rest_framework.views import APIView

from core.replies import Page, Problem, Reply
from core.rest import Paging
from jobs.notifications import destinations
from jobs.notifications.destinations import DestinationInput
from jobs.notifications.models import Destination, Notification
from jobs.notifications.panels import Inbox, mark_read
from jobs.notifications.preferences import PreferencesInput, set_preferences
from teams.inputs import Input
from teams.requests import ApiRequest
from teams.teams import get_team


class NotificationReply(Reply):
    id: int
    job_id: UUID
    event: str
    headline: str
    text: str
    at: datetime
    is_read: bool

    @classmethod
    def of(cls, row: Notification) -> Self:
        news = row.news
        return cls(row.pk, news.job_id, news.event, news.headline, news.text, news.at, row.is_read)


class NotificationPage(Page[NotificationReply]):
    pass


class NewestFirst(Paging):
    ordering = "-id"


class ReadInput(Input):
    up_to: int = Field(ge=0, lt=2**63, description="The id of the newest one that was seen.")


class DestinationReply(Reply):
    id: int
    name: str
    service: str
    events: list[str]
    tried_at: datetime | None
    error: str

    @classmethod
    def of(cls, row: Destination) -> Self:
        return cls(row.pk, row.name, row.service, row.events, row.tried_at, row.error)


class DestinationPage(Page[DestinationReply]):
    pass


class NotificationsView(APIView):
    @extend_schema(
        parameters=NewestFirst.parameters(), responses={200: NotificationPage, "4XX": Problem}
    )
    def get(self, request: ApiRequest) -> Response:
        """What is under your bell, the newest first."""
        paging = NewestFirst()
        rows = paging.rows(Inbox.of(request.user).notifications.select_related("news"), request)
        return Response(
            NotificationPage(paging.get_next_link(), [*map(NotificationReply.of, rows)])
        )


class ReadView(APIView):
    @extend_schema(request=ReadInput, responses={204: None, "4XX": Problem})
    def post(self, request: ApiRequest) -> Response:
        """Marks your notifications as read."""
        mark_read(request.user, ReadInput.model_validate(request.data).up_to)
        return Response(status=HTTPStatus.NO_CONTENT)


class PreferencesView(APIView):
    @extend_schema(responses={200: PreferencesInput, "4XX": Problem})
    def get(self, request: ApiRequest) -> Response:
        """What you hear of your own jobs."""
        return Response(PreferencesInput.of(request.user).model_dump(by_alias=True))

    @extend_schema(request=PreferencesInput, responses={200: PreferencesInput, "4XX": Problem})
    def put(self, request: ApiRequest) -> Response:
        """Replaces your choices."""
        saved = set_preferences(request.user, PreferencesInput.model_validate(request.data))
        return Response(saved.model_dump(by_alias=True))


class DestinationsView(APIView):
    @extend_schema(
        operation_id="teams_destinations_list", responses={200: DestinationPage, "4XX": Problem}
    )
    def get(self, request: ApiRequest, namespace: str) -> Response:
        """Lists the team's chat destinations. Their URLs cannot be read."""
        rows = destinations.of_team(request.user, get_team(request.user, namespace))
        return Response(DestinationPage(None, [*map(DestinationReply.of, rows)]))

    @extend_schema(request=DestinationInput, responses={201: DestinationReply, "4XX": Problem})
    def post(self, request: ApiRequest, namespace: str) -> Response:
        """Adds a chat destination."""
        team = get_team(request.user, namespace)
        row = destinations.create(request.user, team, DestinationInput.model_validate(request.data))
        return Response(DestinationReply.of(row), HTTPStatus.CREATED)


class DestinationView(APIView):
    @extend_schema(responses={204: None, "4XX": Problem})
    def delete(self, request: ApiRequest, namespace: str, destination_id: int) -> Response:
        """Removes a chat destination, with what was still to be sent to it."""
        destinations.delete(request.user, get_team(request.user, namespace), destination_id)
        return Response(status=HTTPStatus.NO_CONTENT)


class DestinationTestView(APIView):
    @extend_schema(request=None, responses={204: None, "4XX": Problem})
    def post(self, request: ApiRequest, namespace: str, destination_id: int) -> Response:
        """Sends a test message, and says why if it does not arrive."""
        destinations.try_out(request.user, get_team(request.user, namespace), destination_id)
        return Response(status=HTTPStatus.NO_CONTENT)


OF_TEAM = "teams/<slug:namespace>/destinations/"
urlpatterns = [
    path("notifications/", NotificationsView.as_view()),
    path("notifications/read/", ReadView.as_view()),
    path("notifications/preferences/", PreferencesView.as_view()),
    path(OF_TEAM, DestinationsView.as_view()),
    path(f"{OF_TEAM}<int:destination_id>/", DestinationView.as_view()),
    path(f"{OF_TEAM}<int:destination_id>/test/", DestinationTestView.as_view()),
]
