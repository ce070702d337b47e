from typing import Any

import yaml
from django.core.management import BaseCommand

from dashboard.permissions import Purpose, rules_for


class Command(BaseCommand):
    help = "Prints the RBAC rules that GPUDeck needs, by purpose."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        rules = {purpose.value: rules_for(purpose) for purpose in Purpose}
        self.stdout.write("# Made by `gpudeck permissions > deploy/chart/permissions.yaml`.")
        self.stdout.write(yaml.safe_dump(rules, default_flow_style=None, sort_keys=False, width=96))
