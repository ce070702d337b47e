"""Defaults that Kubeflow's operators would otherwise choose badly."""

import pytest

from jobs.kinds import BY_TYPE, build, parse_spec
from jobs.kinds.base import Site


def built(name, **options):
    resource = BY_TYPE[name].resources[0]
    given = {"type": name, "name": "a", "namespace": "b", "image": "c", "command": "d", **options}
    site = Site({}, {resource.name: resource.version})
    return build(parse_spec(given), site)[0].body["spec"]


def run_policy(name, **options):
    return built(name, **options)["runPolicy"]


@pytest.mark.parametrize("name", ["pytorchjob", "tfjob", "paddlejob", "mpijob"])
def test_a_job_that_has_ended_keeps_no_pod_running(name):
    assert run_policy(name, workers=2)["cleanPodPolicy"] == "Running"


def test_an_mpi_launcher_does_not_run_again_unasked():
    assert run_policy("mpijob")["backoffLimit"] == 0


@pytest.mark.parametrize("name", ["pytorchjob", "mpijob"])
def test_the_last_retry_is_not_cut_off_as_it_starts(name):
    assert run_policy(name, retry=1)["backoffLimit"] == 2


@pytest.mark.parametrize("name", ["pytorchjob", "tfjob", "paddlejob"])
def test_the_kubelet_keeps_the_time_limit_that_the_training_operator_would_sleep_through(name):
    roles = built(name, workers=2, activeDeadlineSeconds="1h")[BY_TYPE[name].replica_specs]

    assert {role["template"]["spec"]["activeDeadlineSeconds"] for role in roles.values()} == {3600}
