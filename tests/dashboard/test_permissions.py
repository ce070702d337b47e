"""The chart's roles keep step with the code."""

import sys
from pathlib import Path

import yaml
from django.urls import get_resolver

from cluster.resources import Resource
from dashboard.permissions import Purpose, permissions, rules_for
from nodes.actions import EVICTIONS

CHECKOUT = Path(__file__).parents[2]
PACKAGES = ("cluster", "teams", "nodes", "jobs", "models_registry")


def test_the_chart_has_the_rules_that_the_code_needs():
    in_chart = yaml.safe_load((CHECKOUT / "deploy/chart/permissions.yaml").read_text())

    needed = {purpose: rules_for(purpose) for purpose in Purpose}
    assert in_chart == needed, "Run: gpudeck permissions > deploy/chart/permissions.yaml"


def test_each_resource_that_the_code_names_has_a_permission():
    assert get_resolver().url_patterns  # which loads the code
    modules = [m for name, m in list(sys.modules.items()) if name.partition(".")[0] in PACKAGES]
    named = {
        each.name
        for module in modules
        for value in vars(module).values()
        for each in (value if type(value) in (list, tuple) else [value])
        if type(each) is Resource
    }

    lacking = named - {each.resource.name for each in permissions()}
    assert lacking == {EVICTIONS.name}, "Add it to dashboard/permissions.py"  # pods/eviction
