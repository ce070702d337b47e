from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError

from teams import sign_in


class Command(BaseCommand):
    help = "Prints a link that signs in as `admin`, once, until that user has a password."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        if (path := sign_in.start_path()) == "/":
            raise CommandError(
                f"{sign_in.FIRST_ADMIN} has a password, or is deactivated. "
                "`gpudeck changepassword USER` sets a new one."
            )
        self.stdout.write(settings.SITE_URL + path)
