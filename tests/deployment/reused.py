"""The usual tests that the deployment tier runs again, on the chart and PostgreSQL."""

REUSED = (
    "tests/dashboard/test_first_job.py",
    "tests/dashboard/test_retention.py",
    "tests/jobs/admission/test_line.py::test_of_twenty_simultaneous_jobs",
    "tests/jobs/admission/test_quotas.py::test_each_part_of_a_quota",
    "tests/jobs/lifecycle/test_suspension.py",
    "tests/jobs/logs/test_archive.py::test_a_stopped_job_keeps_its_logs",
    "tests/jobs/schedules/test_schedules.py::test_celery_submits",
    "tests/jobs/serving/test_traffic.py::test_a_deleted_version",
    "tests/jobs/test_lists.py",
    "tests/jobs/test_submit.py::test_a_double_click",
    "tests/models_registry/test_model_pages.py::test_search_finds_words",
    "tests/models_registry/test_protocol.py",
    "tests/nodes/test_actions.py::test_a_drain_saves",
    "tests/teams/test_secrets.py",
    "tests/teams/test_sockets.py",
)
