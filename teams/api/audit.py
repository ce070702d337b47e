from datetime import datetime

from django.http import StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework.response import Response
from rest_framework.views import APIView

from core.replies import Page, Problem, Reply
from core.rest import Paging
from teams.audit_search import AuditFilter, export
from teams.requests import ApiRequest


class AuditRow(Reply):
    id: int
    at: datetime
    actor: str
    address: str
    action: str
    namespace: str
    subject: str
    detail: str
    is_refused: bool


class AuditPage(Page[AuditRow]):
    pass


class AuditPaging(Paging):
    ordering = "-id"


class AuditView(APIView):
    @extend_schema(
        operation_id="audit_list",
        parameters=[*AuditFilter.parameters(), *Paging.parameters()],
        responses={200: AuditPage, "4XX": Problem},
    )
    def get(self, request: ApiRequest) -> Response:
        """Lists the audit log, the newest first. Team admins get their teams' entries."""
        entries = AuditFilter.parse(request.query_params).apply(request.user)
        paging = AuditPaging()
        rows = paging.rows(entries.values(*AuditRow.__struct_fields__), request)
        return Response(AuditPage(paging.get_next_link(), [AuditRow(**row) for row in rows]))


class ExportView(APIView):
    @extend_schema(
        parameters=AuditFilter.parameters(), responses={(200, "text/csv"): str, "4XX": Problem}
    )
    def get(self, request: ApiRequest) -> StreamingHttpResponse:
        """All matching entries, as CSV."""
        return export(request.user, AuditFilter.parse(request.query_params))
