"""What the sandbox's tests expect of its nodes is what a real one does."""

# ruff: noqa: F401
import pytest

from tests.sandbox.conftest import start_pod
from tests.sandbox.test_logs import (
    test_since_starts_at_the_first_line_of_that_second,
    test_the_log_holds_raw_bytes_and_answers_every_option,
)
from tests.sandbox.test_pods import (
    settings_objects,
    test_a_container_past_its_memory_limit_is_killed,
    test_a_crashing_container_restarts_once_at_once_and_then_backs_off,
    test_a_failed_init_container_fails_the_pod_before_its_command,
    test_a_failure_keeps_its_exit_code,
    test_a_pod_past_its_deadline_fails,
    test_a_pod_that_cannot_start_says_why_and_can_be_deleted,
    test_a_volume_that_nothing_mounts_is_not_waited_for,
    test_deletion_sends_sigterm_and_kills_after_the_grace_period,
    test_init_containers_and_sidecars_share_volumes_with_the_command,
    test_variables_come_from_every_source_and_nothing_from_the_host,
)

pytestmark = pytest.mark.tier("node")
