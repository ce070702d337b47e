from functools import partial
from http import HTTPStatus
from uuid import UUID

from django.urls import path
from django.utils import timezone
from drf_spectacular.utils import PolymorphicProxySerializer, extend_schema
from rest_framework.response import Response
from rest_framework.views import APIView

from core.replies import Page, Problem
from core.rest import Paging
from jobs import actions, submit
from jobs.fit.forecast import fit_of
from jobs.history.recording import traces_of
from jobs.importing.api import ImportView
from jobs.kinds import WITH_FORMS, parse_spec
from jobs.lifecycle import api as lifecycle
from jobs.logs.endpoints import LogsView
from jobs.queries import JobFilter, SubmitQuery
from jobs.replies import ROW_COLUMNS, JobDetail, JobRow, Preview, job_detail, job_row
from jobs.sweeps.api import SweepView
from nodes.metrics import pod_charts
from nodes.metrics.charts import ChartQuery, Charts
from teams.requests import ApiRequest

ANY_SPEC = PolymorphicProxySerializer(
    "JobSpec",
    {name: kind.spec_type for name, kind in WITH_FORMS.items()},
    resource_type_field_name="type",
)


class JobPage(Page[JobRow]):
    pass


class JobPaging(Paging):
    ordering = ("-created_at", "-id")


class JobsView(APIView):
    @extend_schema(
        operation_id="jobs_list",
        parameters=[*JobFilter.parameters(), *Paging.parameters()],
        responses={200: JobPage, "4XX": Problem},
    )
    def get(self, request: ApiRequest) -> Response:
        """Lists jobs, the newest first."""
        jobs = JobFilter.parse(request.query_params).apply(request.user.access.scope)
        paging, now = JobPaging(), timezone.now()
        rows = paging.rows(jobs.values_list(*ROW_COLUMNS, named=True), request)
        return Response(JobPage(paging.get_next_link(), [job_row(row, now) for row in rows]))

    @extend_schema(
        parameters=SubmitQuery.parameters(),
        request=ANY_SPEC,
        responses={201: JobDetail, 200: Preview, "4XX": Problem},
    )
    def post(self, request: ApiRequest) -> Response:
        """Submits a job."""
        spec = parse_spec(request.data)
        if SubmitQuery.parse(request.query_params).dry_run:
            plan = submit.plan(spec, request.user)
            return Response(Preview.of(plan.draft, fit_of(spec, request.user, plan)))
        job = submit.submit(spec, request.user)
        return Response(job_detail(job, request.user), HTTPStatus.CREATED)


class JobView(APIView):
    @extend_schema(responses={200: JobDetail, "4XX": Problem})
    def get(self, request: ApiRequest, id: UUID) -> Response:
        """One job, with its pods, events and manifests."""
        return Response(job_detail(actions.get_job(request.user, id), request.user))

    @extend_schema(responses={204: None, "4XX": Problem})
    def delete(self, request: ApiRequest, id: UUID) -> Response:
        """Saves the logs, removes the job from the cluster, and leaves it out of lists."""
        actions.delete(actions.get_job(request.user, id), request.user)
        return Response(status=HTTPStatus.NO_CONTENT)


class StopView(APIView):
    @extend_schema(request=None, responses={200: JobDetail, "4XX": Problem})
    def post(self, request: ApiRequest, id: UUID) -> Response:
        """Saves the logs and removes the job from the cluster. It stays in lists as STOPPED."""
        job = actions.stop(actions.get_job(request.user, id), request.user)
        return Response(job_detail(job, request.user))


class ChartsView(APIView):
    @extend_schema(parameters=ChartQuery.parameters(), responses={200: Charts, "4XX": Problem})
    def get(self, request: ApiRequest, id: UUID) -> Response:
        """Each card's readings while the job's pods held it."""
        job, query = actions.get_job(request.user, id), ChartQuery.parse(request.query_params)
        pods = partial(job.in_rank_order, job.pods)
        return Response(pod_charts.of_pods(f"job/{id}", pods, traces_of, query))


urlpatterns = [
    path("jobs/", JobsView.as_view(), name="jobs"),
    path("jobs/import/", ImportView.as_view(), name="job-import"),
    path("jobs/sweep/", SweepView.as_view(), name="job-sweep"),
    path("jobs/<uuid:id>/", JobView.as_view(), name="job"),
    path("jobs/<uuid:id>/logs/", LogsView.as_view(), name="job-logs"),
    path("jobs/<uuid:id>/charts/", ChartsView.as_view(), name="job-charts"),
    path("jobs/<uuid:id>/stop/", StopView.as_view(), name="job-stop"),
    *lifecycle.urlpatterns,
]
