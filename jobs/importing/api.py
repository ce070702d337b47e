from http import HTTPStatus

from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.response import Response
from rest_framework.views import APIView

from core.replies import Problem
from jobs import submit
from jobs.fit.forecast import fit_of
from jobs.importing import reading
from jobs.kinds.spec import Options
from jobs.queries import SubmitQuery
from jobs.replies import JobDetail, Preview, job_detail
from jobs.schedules import actions as schedules
from jobs.schedules.replies import schedule_detail
from teams.requests import ApiRequest


class ImportInput(Options):
    text: str = Field(description="Manifests in YAML or JSON, or an Arena command line.")
    namespace: str = Field("", description="By default the one that the text names.")
    name: str = Field("", description="By default the one that the text names.")


class ImportView(APIView):
    @extend_schema(
        parameters=SubmitQuery.parameters(),
        request=ImportInput,
        responses={201: JobDetail, 200: Preview, "4XX": Problem},
    )
    def post(self, request: ApiRequest) -> Response:
        """Submits a job from manifests or an Arena line. `arena cron` replies with a schedule."""
        given, user = ImportInput.model_validate(request.data), request.user
        is_dry_run = SubmitQuery.parse(request.query_params).dry_run
        imported = reading.read(given.text, given.namespace, user, name=given.name)
        with imported.blaming_flags():
            if is_dry_run:
                plan = submit.plan(imported.spec, user)
                draft = plan.draft._replace(warnings=plan.draft.warnings | imported.notes)
                return Response(Preview.of(draft, fit_of(imported.spec, user, plan)))
            if imported.timing:
                schedule = schedules.create(user, imported.spec, imported.timing)
                return Response(schedule_detail(schedule, user), HTTPStatus.CREATED)
            job = submit.submit(imported.spec, user)
        return Response(job_detail(job, user), HTTPStatus.CREATED)
