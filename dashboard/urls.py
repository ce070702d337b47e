from allauth.account import views as account
from django.urls import include, path
from django.views.decorators.http import require_http_methods

import jobs.admission.views
import jobs.api
import jobs.notifications.api
import jobs.presets.api
import jobs.schedules.api
import jobs.serving.api
import jobs.usage.api
import jobs.usage.views
import jobs.waste.views
import models_registry.mlflow.endpoint
import nodes.api
import teams.api
from dashboard import drain, errors, search, views
from dashboard.monitoring import health, metrics

api = [
    path("schema/", views.SchemaView.as_view(), name="schema"),
    *jobs.api.urlpatterns,
    *jobs.presets.api.urlpatterns,
    *jobs.schedules.api.urlpatterns,
    *jobs.serving.api.urlpatterns,
    *nodes.api.urlpatterns,
    *jobs.admission.views.api,
    *jobs.usage.api.urlpatterns,
    *jobs.waste.views.api,
    *jobs.notifications.api.urlpatterns,
    *teams.api.urlpatterns,
]

urlpatterns = [
    # First, since passing the pages' routes takes a quarter of the time of a small reply.
    path("api/2.0/mlflow/<path:call>", models_registry.mlflow.endpoint.answer),
    path("api/v1/", include((api, "api"))),
    path("", views.overview, name="overview"),
    path("search/", search.search, name="search"),
    path("jobs/", include("jobs.urls")),
    path("", include("jobs.presets.views")),
    path("services/", include("jobs.serving.views")),
    path("schedules/", include("jobs.schedules.views")),
    path("models/", include("models_registry.views")),
    path("nodes/", include("nodes.urls")),
    path("nodes/<str:name>/drain/", drain.drain, name="drain"),
    path("", include("teams.urls")),
    path(
        "sign-in/",
        require_http_methods(["GET", "HEAD", "POST"])(account.login),
        name="account_login",
    ),
    *jobs.admission.views.urlpatterns,
    *jobs.usage.views.urlpatterns,
    *jobs.waste.views.urlpatterns,
    path("", include("jobs.notifications.views")),
    path("sign-in/sso/", include("teams.views.sso")),
    path("sign-out/", account.logout, name="account_logout"),
    path("deactivated/", account.account_inactive, name="account_inactive"),
    path("api/", views.api_reference, name="api-reference"),
    path("health", health.alive, name="health"),
    path("ready", health.ready, name="ready"),
    path("metrics", metrics.metrics, name="metrics"),
]

handler400 = errors.bad_request
handler403 = errors.forbidden
handler404 = errors.not_found
handler429 = errors.too_many_requests  # for allauth
handler500 = errors.server_error
