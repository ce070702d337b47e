from http import HTTPStatus
from typing import Any
from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.response import Response
from rest_framework.views import APIView

from core.queries import Query
from core.replies import Page, Problem
from jobs import drafts
from jobs.fit.forecast import fit_of
from jobs.kinds.spec import JobSpec
from jobs.queries import SubmitQuery
from jobs.replies import Preview
from jobs.schedules import actions, either
from jobs.schedules.replies import (
    RunReply,
    ScheduleDetail,
    ScheduleRow,
    run_reply,
    schedule_detail,
)
from jobs.schedules.timing import Timing
from teams.requests import ApiRequest


class ScheduleInput(Timing):
    job: dict[str, Any] = Field(description="As for POST /jobs/. Its name is the schedule's.")

    def parts(self) -> tuple[JobSpec, Timing]:
        spec = drafts.restore(self.job)
        return spec, Timing.model_validate(self.model_dump(exclude={"job"}))


class ScheduleQuery(Query):
    namespace: str = ""
    name: str = ""


class SchedulePage(Page[ScheduleRow]):
    pass


class SchedulesView(APIView):
    @extend_schema(
        operation_id="schedules_list",
        parameters=ScheduleQuery.parameters(),
        responses={200: SchedulePage, "4XX": Problem},
    )
    def get(self, request: ApiRequest) -> Response:
        """Lists schedules, and Arena's Cron objects."""
        filters = ScheduleQuery.parse(request.query_params).model_dump(exclude_defaults=True)
        return Response(SchedulePage(None, either.rows(request.user.access.scope, **filters)))

    @extend_schema(
        parameters=SubmitQuery.parameters(),
        request=ScheduleInput,
        responses={201: ScheduleDetail, 200: Preview, "4XX": Problem},
    )
    def post(self, request: ApiRequest) -> Response:
        """Creates a schedule, which submits its job as you."""
        user, given = request.user, ScheduleInput.model_validate(request.data).parts()
        if SubmitQuery.parse(request.query_params).dry_run:
            plan = actions.check(user, *given)
            return Response(Preview.of(plan.draft, fit_of(given[0], user, plan)))
        return Response(schedule_detail(actions.create(user, *given), user), HTTPStatus.CREATED)


class ScheduleView(APIView):
    @extend_schema(responses={200: ScheduleDetail, "4XX": Problem})
    def get(self, request: ApiRequest, schedule_id: UUID) -> Response:
        """One schedule, with its next runs and its history."""
        return Response(either.detail(request.user, schedule_id))

    @extend_schema(request=ScheduleInput, responses={200: ScheduleDetail, "4XX": Problem})
    def put(self, request: ApiRequest, schedule_id: UUID) -> Response:
        """Replaces its job and its timing. Only its owner may."""
        user, schedule = request.user, either.get_ours(request.user, schedule_id)
        given = ScheduleInput.model_validate(request.data).parts()
        return Response(schedule_detail(actions.update(schedule, user, *given), user))

    @extend_schema(responses={204: None, "4XX": Problem})
    def delete(self, request: ApiRequest, schedule_id: UUID) -> Response:
        """Deletes it. A schedule's jobs stay, and a Cron's go with it."""
        either.delete(request.user, schedule_id)
        return Response(status=HTTPStatus.NO_CONTENT)


class SuspensionView(APIView):
    @extend_schema(request=None, responses={204: None, "4XX": Problem})
    def post(self, request: ApiRequest, schedule_id: UUID, suspend: bool) -> Response:
        """Suspends or resumes it. Jobs that it has started are not affected."""
        either.set_suspended(request.user, schedule_id, suspend)
        return Response(status=HTTPStatus.NO_CONTENT)


class RunView(APIView):
    @extend_schema(request=None, responses={200: RunReply, "4XX": Problem})
    def post(self, request: ApiRequest, schedule_id: UUID) -> Response:
        """Runs it now, under its concurrency policy. The reply says what came of it."""
        schedule = either.get_ours(request.user, schedule_id)
        return Response(run_reply(actions.run_now(schedule, request.user)))


urlpatterns = [
    path("schedules/", SchedulesView.as_view()),
    path("schedules/<uuid:schedule_id>/", ScheduleView.as_view()),
    path("schedules/<uuid:schedule_id>/suspend/", SuspensionView.as_view(), {"suspend": True}),
    path("schedules/<uuid:schedule_id>/resume/", SuspensionView.as_view(), {"suspend": False}),
    path("schedules/<uuid:schedule_id>/run/", RunView.as_view()),
]
