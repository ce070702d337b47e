from http import HTTPStatus
from typing import Any

from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.response import Response
from rest_framework.views import APIView

from core.replies import Problem, Reply
from jobs.fit.forecast import fit_of
from jobs.kinds import parse_spec
from jobs.queries import SubmitQuery
from jobs.replies import JobDetail, Preview, job_detail
from jobs.sweeps import sweep
from teams.requests import ApiRequest


class SweepInput(sweep.Sweep):
    job: dict[str, Any] = Field(description="As for POST /jobs/. Its name starts each job's.")


class SweepReply(Reply):
    jobs: list[JobDetail]
    remaining: list[str]  # the values that got no job
    detail: str  # why they got none


class SweepPreview(Reply):
    names: list[str]
    first: Preview


class SweepView(APIView):
    @extend_schema(
        parameters=SubmitQuery.parameters(),
        request=SweepInput,
        responses={201: SweepReply, 207: SweepReply, 200: SweepPreview, "4XX": Problem},
    )
    def post(self, request: ApiRequest) -> Response:
        """Submits one job for each value of a variable. 207 means that only some started."""
        user, given = request.user, SweepInput.model_validate(request.data)
        spec = parse_spec(given.job)
        if SubmitQuery.parse(request.query_params).dry_run:
            specs, plan = sweep.check(spec, given, user)
            first = Preview.of(plan.draft, fit_of(specs[0], user, plan))
            return Response(SweepPreview([each.name for each in specs], first))
        jobs, remaining, problem = sweep.start(spec, given, user)
        reply = SweepReply([job_detail(job, user) for job in jobs], remaining, problem)
        return Response(reply, HTTPStatus.MULTI_STATUS if remaining else HTTPStatus.CREATED)
