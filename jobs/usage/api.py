from datetime import UTC, date, datetime, time

from django.conf import settings
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.response import Response
from rest_framework.views import APIView

from core.replies import Problem, Reply
from jobs.usage.models import Books
from jobs.usage.prices import Prices, set_prices
from jobs.usage.reports import Usage, UsageQuery, UsageReport
from jobs.usage.tallies import DAY
from nodes.metrics.charts import Chart, Charts, Line
from teams.requests import ApiRequest


class UsageReply(Reply):
    start: date
    end: date
    counted_until: datetime | None
    currency: str
    total: Usage
    results: list[Usage]


class UsageView(APIView):
    @extend_schema(parameters=UsageQuery.parameters(), responses={200: UsageReply, "4XX": Problem})
    def get(self, request: ApiRequest) -> Response:
        """GPU-hours allocated and used, by team, user, model or day."""
        query = UsageQuery.parse(request.query_params)
        report = UsageReport(request.user.access.scope, query)
        return Response(
            UsageReply(
                start=query.first,
                end=query.last,
                counted_until=report.books.counted_until,
                currency=report.books.currency,
                total=report.total,
                results=report.rows,
            )
        )


class UsageChartsView(APIView):
    @extend_schema(parameters=UsageQuery.parameters(), responses={200: Charts, "4XX": Problem})
    def get(self, request: ApiRequest) -> Response:
        """GPU-hours on each day of a period. A day without readings has null for those used."""
        query = UsageQuery.parse(request.query_params)
        known = {day.key: day for day in UsageReport(request.user.access.scope, query).days}
        days = [query.first + n * DAY for n in range((query.last - query.first).days + 1)]
        found = [known.get(str(day)) for day in days]
        lines = [
            Line("Allocated", [usage.allocated if usage else None for usage in found]),
            Line("Measured", [usage.measured if usage else None for usage in found]),
            Line("Used", [usage.used if usage else None for usage in found]),
        ]
        return Response(
            Charts(
                times=[int(datetime.combine(day, time(), UTC).timestamp()) for day in days],
                charts=[Chart("Each day", "GPU-hours", lines)],
                note="",
                refresh_seconds=settings.USAGE_SECONDS,
            )
        )


class PricesView(APIView):
    @extend_schema(responses={200: Prices, "4XX": Problem})
    def get(self, request: ApiRequest) -> Response:
        """The price of an allocated GPU-hour, by model."""
        books = Books.get()
        return Response({"currency": books.currency, "prices": books.prices})

    @extend_schema(request=Prices, responses={200: Prices, "4XX": Problem})
    def put(self, request: ApiRequest) -> Response:
        """Replaces all prices. They apply to past usage too."""
        return Response(set_prices(request.user, Prices.model_validate(request.data)).model_dump())


urlpatterns = [
    path("usage/", UsageView.as_view(), name="usage"),
    path("usage/charts/", UsageChartsView.as_view(), name="usage-charts"),
    path("usage/prices/", PricesView.as_view(), name="prices"),
]
