from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError
from django.db import DatabaseError

from teams import tokens
from teams.inputs import DEFAULT_DAYS, MOST_DAYS
from teams.models import User


class Command(BaseCommand):
    help = "Prints a new API token, to send as `Authorization: Bearer ...`."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("user")
        parser.add_argument("--days", type=int, default=DEFAULT_DAYS, help="its lifetime")

    def handle(self, *args: Any, user: str, days: int, **options: Any) -> None:
        if not 1 <= days <= MOST_DAYS:
            raise CommandError(f"A token lasts from 1 to {MOST_DAYS} days.")
        try:
            owner = User.objects.get(username__iexact=user, is_active=True)
        except User.DoesNotExist:
            raise CommandError(f"There is no active user named {user}.") from None
        except DatabaseError as error:
            raise CommandError(
                f"Cannot read the users of {settings.DATA_DIR} ({error}): "
                "give the --data-dir that `gpudeck up` uses."
            ) from error
        self.stdout.write(tokens.issue(owner, "Command line", days))
