"""MLflow's client against GPUDeck and against MLflow's server, with the same 10,000 versions."""

import io
import random
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from django.core.management import call_command

from benchmarks.bench import Bench
from benchmarks.report import Row
from benchmarks.timing import timed
from teams import tokens
from teams.access import Role
from teams.models import Team, User
from tests.support import mlflow

MODELS, VERSIONS_EACH = 200, 50
START = 1_790_000_000_000

# Each takes a client, and the name of a model and the number of a version that exist.
WORK: dict[str, Callable[[Any, str, int], object]] = {
    "get a version": lambda client, name, number: client.get_model_version(name, str(number)),
    "get a version by alias": lambda client, name, _: client.get_model_version_by_alias(
        name, "best"
    ),
    "get a model": lambda client, name, _: client.get_registered_model(name),
    "search, a model's 50 versions": lambda client, name, _: client.search_model_versions(
        f"name = '{name}'"
    ),
    "search, 100 versions by a tag": lambda client, _, number: client.search_model_versions(
        f"tags.dataset = 'set-{number}'"
    ),
    "search, 100 models": lambda client, *_: client.search_registered_models(),
}


def measure(bench: Bench) -> Iterator[Row]:
    chance = bench.chance("registry")
    team = Team.objects.create(name="registry", namespace="registry")
    user = User.objects.create_user("example-modeller")
    team.memberships.create(user=user, role=Role.MEMBER)
    with tempfile.TemporaryDirectory() as folder, mlflow.serving(Path(folder)) as url:
        fill(Path(folder) / "mlflow.db", chance)
        call_command("import_mlflow", url, team=team.namespace, stdout=io.StringIO())
        token = tokens.issue(user, "Benchmarks")
        with mlflow.client(url) as theirs, mlflow.client(bench.stack.url, token) as ours:
            for work, ask in WORK.items():
                pairs = []  # in turns, so that both meet the same load
                for _ in range(201):
                    name = f"model-{chance.randrange(MODELS):03}"
                    number = chance.randint(1, VERSIONS_EACH)
                    pairs.append([timed(partial(ask, c, name, number)) for c in (ours, theirs)])
                our_times, their_times = map(list, zip(*pairs[1:], strict=True))
                yield Row.faster(f"Registry: {work}", our_times, "MLflow", median(their_times), 2)


def fill(database: Path, chance: random.Random) -> None:
    """Writes MLflow's tables directly, since its API would take minutes."""
    with closing(sqlite3.connect(database)) as connection, connection:

        def insert(table: str, **row: object) -> None:
            marks = ", ".join("?" * len(row))
            connection.execute(
                f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})", [*row.values()]
            )

        for index in range(MODELS):
            name = f"model-{index:03}"
            insert("registered_models", name=name, creation_time=START, last_updated_time=START)
            insert("registered_model_tags", name=name, key="task", value="classification")
            insert("registered_model_aliases", name=name, alias="best", version=VERSIONS_EACH)
            for number in range(1, VERSIONS_EACH + 1):
                at = START + number * MODELS + index
                insert(
                    "model_versions",
                    name=name,
                    version=number,
                    creation_time=at,
                    last_updated_time=at,
                    current_stage="Production" if number == VERSIONS_EACH else "None",
                    source=f"s3://models/{name}/{number}",
                    run_id=chance.randbytes(16).hex(),
                    status="READY",
                )
                dataset = f"set-{(index + number) % 100}"
                tags = {"accuracy": f"{chance.random():.4f}", "dataset": dataset, "epochs": "90"}
                for key, value in tags.items():
                    insert("model_version_tags", name=name, version=number, key=key, value=value)
