from django.urls import path

from jobs import views
from jobs.importing import views as importing
from jobs.lifecycle import views as lifecycle
from jobs.tensorboard.views import open_tensorboard

app_name = "jobs"
urlpatterns = [
    path("", views.job_list, name="list"),
    path("new/", views.new, name="new"),
    path("new/retype/", views.retype, name="retype"),
    path("new/suggestions/", views.suggestions, name="suggestions"),
    path("new/preview/", views.preview, name="preview"),
    path("failing-nodes/", views.failing_nodes, name="failing-nodes"),
    path("import/", importing.page, name="import"),
    path("import/draft/", importing.draft, name="import-draft"),
    path("import/preview/", importing.preview, name="import-preview"),
    path("<uuid:job_id>/", views.detail, name="detail"),
    path("<uuid:job_id>/manifest/", views.manifest, name="manifest"),
    path("<uuid:job_id>/tensorboard/", open_tensorboard, name="tensorboard"),
    *lifecycle.urlpatterns,
]
