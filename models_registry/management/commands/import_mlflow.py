import os
from argparse import ArgumentParser
from typing import Any
from urllib.parse import urlsplit

import urllib3
from django.core.management import BaseCommand, CommandError

from core.errors import Refusal
from models_registry.mlflow import importing
from teams.models import Team


class Command(BaseCommand):
    help = (
        "Copies an MLflow server's models and versions to a team. It signs in with "
        "MLFLOW_TRACKING_TOKEN, or MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD."
    )
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("url", help="such as https://mlflow.example.com")
        parser.add_argument("--team", required=True, help="its namespace")

    def handle(self, *args: Any, url: str, team: str, **options: Any) -> None:
        if not url.startswith(("http://", "https://")) or "@" in urlsplit(url).netloc:
            raise CommandError("Give an http:// or https:// address with no password in it.")
        if not Team.objects.filter(namespace=team).exists():
            raise CommandError(f"No team has the namespace {team}.")
        try:
            left_out = importing.copy(importing.Server(url, _credentials()), team, self._say)
        except Refusal as refusal:
            raise CommandError(refusal) from refusal
        if left_out:
            raise CommandError(f"Models left out: {left_out}. The lines above say why.")

    def _say(self, line: str) -> None:
        self.stdout.write(line)
        self.stdout.flush()


def _credentials() -> dict[str, str]:
    name, password, token = (
        os.environ.get(f"MLFLOW_TRACKING_{part}") for part in ("USERNAME", "PASSWORD", "TOKEN")
    )
    if name and password:
        return urllib3.make_headers(basic_auth=f"{name}:{password}", basic_auth_encoding="utf-8")
    return {"Authorization": f"Bearer {token}"} if token else {}
