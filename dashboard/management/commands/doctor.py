from typing import Any

from django.core.management import BaseCommand, CommandError

from dashboard import doctor
from dashboard.doctor.findings import Grade


class Command(BaseCommand):
    help = "Checks all that GPUDeck depends on, and says how to fix each gap."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        failures = 0
        for subject, finding in doctor.examine():
            self.stdout.write(f"{finding.grade:<5} {subject}: {finding.text}")
            if finding.fix:
                self.stdout.write(f"{'':<5} {finding.fix}")
            failures += finding.grade == Grade.FAIL
        if failures:
            raise CommandError(f"{failures} of the checks failed.")
