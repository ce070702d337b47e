from http import HTTPStatus
from typing import Any
from uuid import UUID

from django.urls import path
from django.utils import timezone
from drf_spectacular.utils import PolymorphicProxySerializer, extend_schema
from pydantic import Field
from rest_framework.response import Response
from rest_framework.views import APIView

from core.errors import Clash
from core.replies import Problem, Reply
from jobs.actions import check_control, get_job
from jobs.drafts import current_site
from jobs.kinds import KINDS
from jobs.kinds.scaling import Step
from jobs.kinds.spec import Options
from jobs.lifecycle import bulk, orders, rerun, scaling, suspension
from jobs.replies import ROW_COLUMNS, JobDetail, JobRow, job_detail, job_row
from teams.requests import ApiRequest

ANY_RESIZE = PolymorphicProxySerializer(
    "AnyResize",
    list(dict.fromkeys(kind.scaler.request_type for kind in KINDS if kind.scaler)),
    resource_type_field_name=None,
)


class Rerun(Options):
    changes: dict[str, Any] = Field({}, description="A JSON merge patch for the job's spec.")


class Scalability(Reply):
    orders: list[Step]
    why_not: str = ""
    workers: int | None = None
    min_workers: int | None = None
    max_workers: int | None = None
    warnings: dict[str, str] = {}


class Prunable(Reply):
    total: int
    results: list[JobRow]


class SuspendView(APIView):
    @extend_schema(request=None, responses={202: JobDetail, "4XX": Problem})
    def post(self, request: ApiRequest, id: UUID) -> Response:
        """Saves the logs and has the job's pods removed. Its status then turns SUSPENDED."""
        suspension.suspend(job := get_job(request.user, id), request.user)
        return Response(job_detail(job, request.user), HTTPStatus.ACCEPTED)


class ResumeView(APIView):
    @extend_schema(request=None, responses={202: JobDetail, "4XX": Problem})
    def post(self, request: ApiRequest, id: UUID) -> Response:
        """Resumes a suspended job, or answers 409 if there is no quota for it now."""
        suspension.resume(job := get_job(request.user, id), request.user)
        return Response(job_detail(job, request.user), HTTPStatus.ACCEPTED)


class RerunView(APIView):
    @extend_schema(request=Rerun, responses={201: JobDetail, "4XX": Problem})
    def post(self, request: ApiRequest, id: UUID) -> Response:
        """Submits a copy under a free name, as your own job."""
        job = get_job(request.user, id)
        copy = rerun.rerun(job, request.user, Rerun.model_validate({**request.data}).changes)
        return Response(job_detail(copy, request.user), HTTPStatus.CREATED)


class ScaleView(APIView):
    @extend_schema(responses={200: Scalability, "4XX": Problem})
    def get(self, request: ApiRequest, id: UUID) -> Response:
        """The job's bounds or why it cannot scale, and its ScalePlans, ScaleOuts and ScaleIns."""
        job = get_job(request.user, id)
        try:
            size, notes, _ = scaling.leeway_of(job, current_site())
        except Clash as clash:
            return Response(Scalability(orders.steps_of(job), str(clash)))
        return Response(Scalability(orders.steps_of(job), "", *size, notes))

    @extend_schema(request=ANY_RESIZE, responses={202: JobDetail, "4XX": Problem})
    def post(self, request: ApiRequest, id: UUID) -> Response:
        """Changes the number of workers, or answers 409 if there is no quota for that now."""
        check_control(job := get_job(request.user, id), request.user)
        wish = scaling.scaler_of(job).request_type.model_validate({**request.data})
        scaling.scale(job, request.user, wish)
        return Response(job_detail(job, request.user), HTTPStatus.ACCEPTED)


class BulkView(APIView):
    @extend_schema(request=bulk.Batch, responses={200: bulk.BatchReply, "4XX": Problem})
    def post(self, request: ApiRequest) -> Response:
        """Acts on these jobs in order, for a few seconds. Send `remaining` again until empty."""
        return Response(bulk.run(bulk.Batch.model_validate({**request.data}), request.user))


class PrunableView(APIView):
    @extend_schema(
        parameters=bulk.PruneQuery.parameters(), responses={200: Prunable, "4XX": Problem}
    )
    def get(self, request: ApiRequest) -> Response:
        """The 1,000 oldest finished jobs that you may delete. Send their ids to `bulk`."""
        jobs = bulk.PruneQuery.parse(request.query_params).jobs_of(request.user)
        rows, now = jobs.first_few(bulk.MOST_JOBS).values_list(*ROW_COLUMNS), timezone.now()
        return Response(Prunable(jobs.count(), [job_row(row, now) for row in rows]))


urlpatterns = [
    path("jobs/bulk/", BulkView.as_view(), name="jobs-bulk"),
    path("jobs/prunable/", PrunableView.as_view(), name="jobs-prunable"),
    path("jobs/<uuid:id>/suspend/", SuspendView.as_view(), name="job-suspend"),
    path("jobs/<uuid:id>/resume/", ResumeView.as_view(), name="job-resume"),
    path("jobs/<uuid:id>/rerun/", RerunView.as_view(), name="job-rerun"),
    path("jobs/<uuid:id>/scale/", ScaleView.as_view(), name="job-scale"),
]
